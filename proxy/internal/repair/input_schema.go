package repair

import (
	"slices"

	"toolgate/proxy/wire"
)

// IsObjectSchema reports whether a schema has the shape that clients of 2025 require of both of a tool's schemas.
func IsObjectSchema(schema wire.Object) bool {
	properties := schema.Get("properties")
	isNoObject := func(property wire.Member) bool { return !is(property.Value, object) }
	return schema.Text("type") == "object" &&
		(properties == nil || (is(properties, object) && !slices.ContainsFunc(wire.AsObject(properties), isNoObject))) &&
		(schema.Get("required") == nil || allAre(schema.Get("required"), text))
}

// inputSchema says outright that the arguments are an object, which they always are.
func (r *Result) inputSchema() {
	value := r.Object.Get("inputSchema")
	schema := wire.AsObject(value)
	if IsObjectSchema(schema) {
		return
	}
	// PHP writes an empty object as an empty array.
	unconstrained := value == nil || is(value, "nt") || isEmptyArray(value)
	if !unconstrained && !is(value, object) {
		r.refuse("its inputSchema is not a JSON object")
		return
	}
	if !allowsObjects(schema.Get("type")) {
		r.refuse("its inputSchema has the type %.40s, but arguments are always an object", schema.Get("type"))
		return
	}
	if schema.Text("type") != "object" {
		r.note(`its inputSchema lacks "type": "object"`)
		schema = schema.With("type", wire.String("object"))
	}
	if required := schema.Get("required"); required != nil && !allAre(required, text) {
		r.note("its inputSchema.required is not a list of names")
		names := slices.DeleteFunc(wire.AsArray(required), func(name wire.Value) bool { return !is(name, text) })
		schema = schema.With("required", wire.Array(names...))
	}
	if properties := schema.Get("properties"); properties != nil {
		repaired, ok := r.properties(properties)
		if !ok {
			return
		}
		schema = schema.With("properties", repaired.JSON())
	}
	r.Object = r.Object.With("inputSchema", schema.JSON())
}

func isEmptyArray(value wire.Value) bool { return is(value, array) && len(wire.AsArray(value)) == 0 }

func allowsObjects(types wire.Value) bool {
	isObject := func(name wire.Value) bool { return string(name) == `"object"` }
	return types == nil || is(types, "n") || isObject(types) || slices.ContainsFunc(wire.AsArray(types), isObject)
}

// properties writes each property's schema as an object with the same meaning.
func (r *Result) properties(value wire.Value) (properties wire.Object, ok bool) {
	if is(value, "n") || isEmptyArray(value) {
		r.note("its inputSchema.properties is not an object")
		return wire.Object{}, true
	}
	if !is(value, object) {
		r.refuse("its inputSchema.properties is not an object")
		return nil, false
	}
	properties = wire.AsObject(value)
	for i, property := range properties {
		switch {
		case is(property.Value, object):
			continue
		case is(property.Value, "f"):
			properties[i].Value = wire.Value(`{"not":{}}`)
		case is(property.Value, "nt"), isEmptyArray(property.Value):
			properties[i].Value = wire.Value(`{}`)
		default:
			r.refuse("its parameter %.40q has no schema", property.Name)
			return nil, false
		}
		r.note("the schema of its parameter %.40q is not an object", property.Name)
	}
	return properties, true
}
