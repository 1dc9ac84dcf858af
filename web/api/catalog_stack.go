package api

import (
	"toolgate/models/catalog"
	"toolgate/proxy/clientconfig"
)

type stackRequest struct {
	Config string              `json:"config" jsonschema:"The text of the client's file."`
	Client clientconfig.Client `json:"client,omitempty" jsonschema:"As for an import. Detected if omitted."`
}

type stackServer struct {
	Name     string         `json:"name" jsonschema:"Its name in the configuration."`
	Disabled bool           `json:"disabled"`
	Note     string         `json:"note,omitempty" jsonschema:"Why it has no record or grade, or how far the record applies."`
	Record   *catalogRecord `json:"record,omitzero" jsonschema:"Absent if no listing has its address or package."`
}

type checkedStack struct {
	Servers []stackServer `json:"servers"`
}

func stackServerOf(server catalog.StackServer) stackServer {
	reply := stackServer{Name: server.Name, Disabled: server.Disabled, Note: server.Note}
	if server.Entry != nil {
		reply.Record = new(catalogRecordOf(*server.Entry))
	}
	return reply
}

func (a *api) checkStack(c call, request stackRequest) (checkedStack, error) {
	stack, err := a.ops.Catalog.CheckStack(c.ctx, request.Client, request.Config)
	return checkedStack{mapSlice(stack, stackServerOf)}, err
}
