// Package finder finds the MCP tools that source code declares. It follows names, calls and loops
// as far as they can be followed without running anything.
package finder

import (
	"path"
	"slices"
	"strings"

	"toolgate/proxy/source/internal/syntax"
)

// project holds what one file can know of the others.
type project struct {
	files []*syntax.File
	// exported holds the files that declare each name at their top.
	exported map[string][]*syntax.File
	// callers holds the calls by the last name that they call; f(…)(…) is under "f()".
	callers map[string][]*syntax.Node
	// subclasses go by their base's name.
	subclasses map[string][]*syntax.Node
	homes      map[homeKey]*syntax.File
}

type homeKey struct {
	from         *syntax.File
	module, name string
}

func newProject(files []*syntax.File) *project {
	p := &project{
		files: files, exported: map[string][]*syntax.File{}, callers: map[string][]*syntax.Node{},
		subclasses: map[string][]*syntax.Node{}, homes: map[homeKey]*syntax.File{},
	}
	for _, file := range files {
		for name := range file.Top.Names {
			p.exported[name] = append(p.exported[name], file)
		}
		for _, site := range file.Sites {
			p.index(site)
		}
	}
	return p
}

func (p *project) index(site *syntax.Node) {
	switch {
	case site.Kind == syntax.Class:
		for _, base := range site.Items {
			p.subclasses[base.LastName()] = append(p.subclasses[base.LastName()], site)
		}
	case site.Kind != syntax.Call:
	case site.Target.Kind == syntax.Call:
		name := site.Target.Target.LastName() + "()"
		p.callers[name] = append(p.callers[name], site)
	default:
		p.callers[site.Target.LastName()] = append(p.callers[site.Target.LastName()], site)
	}
}

// home returns the file that a name is imported from. Modules pass names on, so where the
// module itself does not declare it, that is the file nearest to the module.
func (p *project) home(from *syntax.File, module, name string) *syntax.File {
	key := homeKey{from, module, name}
	if found, known := p.homes[key]; known {
		return found
	}
	wanted := modulePath(from, module)
	var best *syntax.File
	bestScore := 0
	for _, file := range p.exported[name] {
		score := closeness(wanted, file, name != "default" && module != "")
		if file.Language == from.Language && file != from && score > bestScore {
			best = file
			bestScore = score
		}
	}
	p.homes[key] = best
	return best
}

// modulePath returns the folders and the name of a module. With no module, it is the file's own folder.
func modulePath(from *syntax.File, module string) []string {
	switch {
	case from.Language == syntax.Python:
		relative := strings.TrimLeft(module, ".")
		up := len(module) - len(relative)
		module = strings.ReplaceAll(relative, ".", "/")
		if up > 0 || module == "" {
			module = path.Join(path.Dir(from.Path), strings.Repeat("../", max(up-1, 0)), module)
		}
	case module == "" || strings.HasPrefix(module, "."):
		module = path.Join(path.Dir(from.Path), module)
	}
	for _, extension := range []string{".js", ".ts", ".mjs", ".cjs"} {
		module = strings.TrimSuffix(module, extension)
	}
	return strings.Split(module, "/")
}

// closeness is highest for the module's own file, then for those in its folder. It is 0 for a file that cannot be meant.
func closeness(module []string, file *syntax.File, anywhere bool) int {
	const isFile, inFolder = 3000, 2000
	folder := strings.Split(path.Dir(file.Path), "/")
	own := strings.Split(strings.TrimSuffix(file.Path, path.Ext(file.Path)), "/")
	if shared := sharedEnd(module, own); shared > 0 && file.Language != syntax.Go {
		return isFile + shared
	}
	if shared := sharedEnd(module, folder); shared > 0 {
		return inFolder + shared
	}
	if !anywhere {
		return 0
	}
	// A package of someone else's shares no folder with this project's files.
	shared := 0
	for _, part := range module {
		if slices.Contains(folder, part) || part == "." || part == "@" || part == "~" {
			shared++
		}
	}
	if file.Language == syntax.JavaScript && strings.HasPrefix(module[0], "@") {
		return max(shared, 1)
	}
	return shared
}

func sharedEnd(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[len(a)-1-count] == b[len(b)-1-count] {
		count++
	}
	return count
}
