package catalog

// Way is one way to add a listed server: by one of its remotes, or by one of its packages.
type Way struct {
	// Key stands for it in a URL.
	Key   string
	Label string
	Local bool
}

// Offer is a listed server, prepared for a team's form. The zero value offers nothing.
type Offer struct {
	Server Server
	Ways   []Way
	// Way is the chosen one. Its Key is "" if the listing has none.
	Way  Way
	Name string
	// URL and Headers, which has one on each line, may hold {placeholders}.
	URL, Headers string
	Command      string
	// Inputs are the remote's headers, or the package's variables.
	Inputs []Input
	Notes  []string
}

// StackServer is one server of a client's configuration, with what the catalogue knows of it.
type StackServer struct {
	// Name is the configuration's own.
	Name     string
	Disabled bool
	// Entry is nil if no listing has its address or package. Its tools have no definitions.
	Entry *Entry
	// Note says why there is no record or no grade, or how far the record applies.
	Note string
}
