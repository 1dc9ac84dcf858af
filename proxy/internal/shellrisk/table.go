package shellrisk

import (
	_ "embed" // for the table
	"fmt"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"toolgate/proxy/risk"
)

//go:embed programs.yaml
var programsYAML []byte

// program is an entry of programs.yaml, whose head explains the fields.
type program struct {
	Does risk.Category `yaml:"does"`

	Flags       string `yaml:"flags"`
	Write       string `yaml:"write"`
	Execute     string `yaml:"execute"`
	Destructive string `yaml:"destructive"`

	Operands *int          `yaml:"operands"`
	More     risk.Category `yaml:"more"`
	Unless   string        `yaml:"unless"`

	Ordered bool   `yaml:"ordered"`
	Inert   bool   `yaml:"inert"`
	Names   bool   `yaml:"names"`
	Pattern bool   `yaml:"pattern"`
	Targets bool   `yaml:"targets"`
	Signal  string `yaml:"signal"`

	Wraps *int `yaml:"wraps"`

	name           string
	options        map[string]option
	hasSubcommands bool
}

// option is what the table knows of a flag. The category of a harmless one is "".
type option struct {
	category   risk.Category
	takesValue bool
}

var programs = sync.OnceValue(func() map[string]*program {
	table, err := loadPrograms(programsYAML)
	if err != nil {
		panic(err) // the file is embedded, and a test loads it
	}
	return table
})

func loadPrograms(source []byte) (map[string]*program, error) {
	var entries map[string]program
	decoder := yaml.NewDecoder(strings.NewReader(string(source)))
	decoder.KnownFields(true)
	if err := decoder.Decode(&entries); err != nil {
		return nil, fmt.Errorf("reading the table of programs: %w", err)
	}
	table := map[string]*program{}
	for names, entry := range entries {
		entry.options = map[string]option{}
		entry.addOptions(entry.Flags, "")
		entry.addOptions(entry.Write, risk.Write)
		entry.addOptions(entry.Execute, risk.Execute)
		entry.addOptions(entry.Destructive, risk.Destructive)
		for name := range strings.SplitSeq(names, " | ") {
			if table[name] != nil || (entry.Does != "" && !entry.Does.Valid()) {
				return nil, fmt.Errorf("the program %q is listed twice, or with no valid category", name)
			}
			named := entry
			named.name = name
			table[name] = &named
		}
	}
	return table, linkSubcommands(table)
}

func (p *program) addOptions(flags string, category risk.Category) {
	for flag := range strings.FieldsSeq(flags) {
		name, takesValue := strings.CutSuffix(flag, "=")
		p.options[name] = option{category, takesValue}
	}
}

func linkSubcommands(table map[string]*program) error {
	for name := range table {
		at := strings.LastIndexByte(name, ' ')
		if at < 0 {
			continue
		}
		parent := table[name[:at]]
		if parent == nil {
			return fmt.Errorf("the subcommand %q has no entry for its program", name)
		}
		parent.hasSubcommands = true
	}
	return nil
}
