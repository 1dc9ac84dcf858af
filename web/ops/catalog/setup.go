package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"toolgate/models"
	catalogstore "toolgate/models/catalog"
	"toolgate/proxy/clientconfig"
)

const maxCommandBytes = 1800

var (
	// packageNames keep a listing from naming an option, a URL or a folder as its package.
	packageNames = map[string]*regexp.Regexp{
		"npm":   regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w.-]*$`),
		"pypi":  regexp.MustCompile(`^\w[\w.-]*$`),
		"nuget": regexp.MustCompile(`^\w[\w.-]*$`),
		"oci":   regexp.MustCompile(`^\w[\w./:@-]*$`),
	}
	plainVersion = regexp.MustCompile(`^\d[\w.+-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notInName    = regexp.MustCompile(`\W+`)
	// runnerVariable matches those that choose what npx, uvx or dnx fetches, or that load code into it.
	runnerVariable = regexp.MustCompile(
		`(?i)^((npm_config|uv|pip|ld|dyld|dotnet|nuget|xdg|git)_|python|(path|home|shell|env|bash_env|node_options|node_path)$)`)
	// dockerOptions are taken from a listing, each with its value.
	dockerOptions = []string{"-e", "--env", "-v", "--volume", "--mount", "-w", "--workdir", "-p", "--publish"}
	// ownOptions are in the command already.
	ownOptions = []string{"-y", "--yes", "run", "-i", "--interactive", "--rm"}
)

type registryPackage struct {
	RegistryType string `json:"registryType"`
	Identifier   string `json:"identifier"`
	Version      string `json:"version"`
	Transport    struct {
		Type string `json:"type"`
	} `json:"transport"`
	RuntimeArguments     []registryInput `json:"runtimeArguments"`
	PackageArguments     []registryInput `json:"packageArguments"`
	EnvironmentVariables []registryInput `json:"environmentVariables"`
}

// SetupOf returns how to start a package, even if only its name is known.
func SetupOf(listed catalogstore.Package) catalogstore.Setup {
	if listed.Setup != nil {
		return *listed.Setup
	}
	setup := registryPackage{RegistryType: listed.Type, Identifier: listed.Identifier}.setup()
	setup.Notes = append(setup.Notes, "The catalogue does not have its variables and arguments. Look for them in its documentation.")
	return setup
}

// commandWriter builds a command of quoted words. A listing never chooses the program, and its text is never more than a word.
type commandWriter struct {
	catalogstore.Setup
}

func (p registryPackage) setup() catalogstore.Setup {
	validName, known := packageNames[p.RegistryType]
	switch {
	case !known:
		return catalogstore.Setup{Notes: []string{"Toolgate has no command for this kind of package. Install it, and enter its command."}}
	case !validName.MatchString(p.Identifier):
		return catalogstore.Setup{Notes: []string{"Its listing does not give a valid package name, so enter the command yourself."}}
	}
	var w commandWriter
	words := w.start(p)
	for _, argument := range p.PackageArguments {
		words = append(words, w.argument(argument)...)
	}
	command := strings.Join(words, " ")
	_, err := clientconfig.ParseLaunch(command)
	switch {
	case p.Transport.Type != "" && p.Transport.Type != "stdio":
		w.Notes = []string{"It serves HTTP. Start it as its documentation says, and enter the URL that it listens on."}
	case err != nil, len(command) > maxCommandBytes:
		w.Notes = []string{"Its listed command is too long or has invisible characters, so enter the command yourself."}
	default:
		w.Command = command
	}
	w.Variables = w.Variables[:min(len(w.Variables), 2*maxListed)]
	return w.Setup
}

// start returns the command up to the package's name.
func (w *commandWriter) start(p registryPackage) []string {
	assignments, forDocker := w.environment(p)
	options := w.runtimeOptions(p)
	name := p.Identifier
	if plainVersion.MatchString(p.Version) && p.RegistryType != "oci" {
		name += "@" + p.Version
	} else if plainVersion.MatchString(p.Version) && !strings.ContainsAny(name, ":@") {
		name += ":" + p.Version
	}
	name = clientconfig.Quote(name)
	switch p.RegistryType {
	case "npm":
		return append(assignments, "npx", "-y", name)
	case "pypi":
		return append(assignments, "uvx", name)
	case "nuget":
		return append(assignments, "dnx", name, "--yes", "--")
	}
	return slices.Concat(assignments, []string{"docker", "run", "-i", "--rm"}, forDocker, options, []string{name})
}

// environment returns the assignments that go before the program, and the options that pass variables into a container.
func (w *commandWriter) environment(p registryPackage) (assignments, forDocker []string) {
	for _, variable := range p.EnvironmentVariables {
		name := variable.Name
		// Toolgate's own variables may hold the connector's token.
		if !variableName.MatchString(name) || strings.HasPrefix(strings.ToUpper(name), "TOOLGATE_") {
			continue
		}
		given := variable.publicValue() != "" && !variable.IsSecret
		switch {
		case !variable.IsRequired && (!given || variable.Value == ""):
			w.ask(variable.input(name, false))
			forDocker = append(forDocker, "-e", name)
		case !given:
			w.ask(variable.input(name, true))
			assignments = append(assignments, name+`="${`+name+`}"`)
			forDocker = append(forDocker, "-e", name)
		case p.RegistryType == "oci":
			forDocker = append(forDocker, "-e", name+"="+w.value(variable))
		case runnerVariable.MatchString(name):
			w.leaveOut(name + "=" + variable.publicValue())
		default:
			assignments = append(assignments, name+"="+w.value(variable))
		}
	}
	return assignments, forDocker
}

// runtimeOptions leaves out all but a few of Docker's, since others, such as npx's -c, would run the listing's text.
func (w *commandWriter) runtimeOptions(p registryPackage) (words []string) {
	var dropped []string
	for i := 0; i < len(p.RuntimeArguments); i++ {
		option := p.RuntimeArguments[i]
		flag := cmp.Or(option.Name, option.Value)
		switch {
		case slices.Contains(ownOptions, flag):
		case p.RegistryType != "oci" || !slices.Contains(dockerOptions, flag):
			dropped = append(dropped, strings.TrimSpace(option.Name+" "+option.Value))
		case option.Name == "" && i+1 < len(p.RuntimeArguments):
			i++
			words = append(words, flag, w.value(p.RuntimeArguments[i]))
		case option.Name != "" && (option.IsRequired || option.Value != ""):
			words = append(words, flag, w.value(option))
		}
	}
	if len(dropped) > 0 {
		w.leaveOut(strings.Join(dropped, " "))
	}
	return words
}

func (w *commandWriter) leaveOut(text string) {
	if len(w.Notes) < maxListed {
		w.Notes = append(w.Notes, "Its listing also has "+models.Storable(text, maxLabelBytes)+". Add that only if you trust it.")
	}
}

// argument returns nothing for an optional one without a fixed value.
func (w *commandWriter) argument(in registryInput) []string {
	switch {
	case !in.IsRequired && in.Value == "":
		return nil
	case in.Type != "named" || in.Name == "":
		return []string{w.value(in)}
	case in.Format == "boolean" && in.publicValue() == "false":
		return nil
	case in.Format == "boolean":
		return []string{clientconfig.Quote(in.Name)}
	}
	return []string{clientconfig.Quote(in.Name), w.value(in)}
}

// value returns one quoted word, with a variable for each part that the user gives.
func (w *commandWriter) value(in registryInput) string {
	text := in.publicValue()
	if text == "" {
		return w.variable(cmp.Or(in.ValueHint, in.Name, "argument"), in)
	}
	var word strings.Builder
	written := 0
	literal := func(text string) {
		if text != "" {
			word.WriteString(clientconfig.Quote(text))
		}
	}
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		name := text[at[0]+1 : at[1]-1]
		variable, declared := in.Variables[name]
		if !declared {
			continue
		}
		literal(text[written:at[0]])
		written = at[1]
		if variable.publicValue() == "" {
			word.WriteString(w.variable(name, variable))
		} else {
			literal(variable.publicValue())
		}
	}
	literal(text[written:])
	return word.String()
}

// variable has a prefix, so that {path} or {home} does not take what the user's shell has under that name.
func (w *commandWriter) variable(hint string, in registryInput) string {
	name := "MCP_" + strings.ToUpper(strings.Trim(notInName.ReplaceAllString(hint, "_"), "_"))
	w.ask(in.input(name, true))
	return `"${` + name + `}"`
}

func (w *commandWriter) ask(input catalogstore.Input) {
	if !slices.ContainsFunc(w.Variables, func(other catalogstore.Input) bool { return other.Name == input.Name }) {
		w.Variables = append(w.Variables, input)
	}
}
