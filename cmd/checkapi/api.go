package main

import (
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// apidiff goes by the first letter of a name to tell whether it is part of the API.
const (
	publicPrefix  = "Public:"
	privatePrefix = "private:"
)

// api is a whole module presented to apidiff as one package.
//
// apidiff follows a type to a new name only within a package, so it would report `type Record = record.Record`
// as a break wherever Record is mentioned. In one merged package such a move is a rename, and apidiff
// goes on to compare the fields and methods of the old type with those of the new one.
type api struct {
	merged *types.Package
	// paths lists the packages that another module can import.
	paths []string
}

func loadAPI(root string) (*api, error) {
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, fmt.Errorf("list packages: %w", err)
	}
	if len(loaded) == 0 {
		return nil, errors.New("there are no packages")
	}
	module := &api{merged: types.NewPackage("module", "module")}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, fmt.Errorf("compile %s: %w", pkg.PkgPath, pkg.Errors[0])
		}
		module.add(pkg.Types)
	}
	return module, nil
}

// add moves a package's declarations into the merged package, under names that include its path.
func (a *api) add(pkg *types.Package) {
	importable := pkg.Name() != "main" && !slices.Contains(strings.Split(pkg.Path(), "/"), "internal")
	if importable {
		a.paths = append(a.paths, pkg.Path())
	}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		prefix := privatePrefix
		if importable && object.Exported() {
			prefix = publicPrefix
		}
		a.merged.Scope().Insert(a.adopt(object, prefix+pkg.Path()+"."+name))
	}
}

func (a *api) adopt(object types.Object, name string) types.Object {
	switch object := object.(type) {
	case *types.TypeName:
		if generic := forwardedGeneric(object.Type()); generic != nil {
			return types.NewTypeName(object.Pos(), a.merged, name, generic)
		}
		// Every signature that mentions the type points at this object, so it is overwritten and not copied.
		*object = *types.NewTypeName(object.Pos(), a.merged, name, object.Type())
		return object
	case *types.Const:
		return types.NewConst(object.Pos(), a.merged, name, object.Type(), object.Val())
	case *types.Func:
		return types.NewFunc(object.Pos(), a.merged, name, object.Signature())
	default:
		return types.NewVar(object.Pos(), a.merged, name, object.Type())
	}
}

// forwardedGeneric returns B for `type A[T any] = B[T]`, which apidiff does not see through, and nil for any other type.
func forwardedGeneric(t types.Type) *types.Named {
	alias, isAlias := t.(*types.Alias)
	target, isNamed := types.Unalias(t).(*types.Named)
	if !isAlias || !isNamed || alias.TypeParams().Len() == 0 || alias.TypeParams().Len() != target.TypeArgs().Len() {
		return nil
	}
	for i := range alias.TypeParams().Len() {
		parameter := alias.TypeParams().At(i)
		if target.TypeArgs().At(i) != parameter || !types.Identical(parameter.Constraint(), target.TypeParams().At(i).Constraint()) {
			return nil
		}
	}
	return target.Origin()
}

// incompatibleChanges lists what could stop a program that was written for released from compiling with current.
func incompatibleChanges(released, current *api) []string {
	var changes []string
	for _, path := range released.paths {
		if !slices.Contains(current.paths, path) {
			changes = append(changes, "package "+path+": removed")
		}
	}
	withoutPrefixes := strings.NewReplacer(publicPrefix, "", privatePrefix, "")
	for _, change := range apidiff.Changes(released.merged, current.merged).Changes {
		if message := withoutPrefixes.Replace(change.Message); !change.Compatible && !raisesClassifierVersion(message) {
			changes = append(changes, message)
		}
	}
	return changes
}

// raisesClassifierVersion recognises the one constant whose released promise is that it rises whenever the rules change.
func raisesClassifierVersion(message string) bool {
	var from, to int
	_, err := fmt.Sscanf(message, "toolgate/proxy/risk.Version: value changed from %d to %d", &from, &to)
	return err == nil && to > from
}
