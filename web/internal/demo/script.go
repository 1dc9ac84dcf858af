package demo

import _ "embed" // for the policies

//go:embed shop.yaml
var shopPolicy string

//go:embed inbox.yaml
var inboxPolicy string

// line is one call of the script. Its story says what the agent tries, and never what comes of it: that is the proxy's to decide.
type line struct {
	story           string
	inbox           bool
	tool, arguments string
}

const newMug = `{"name":"Demo mug","price_cents":1200}`

var script = []line{
	{story: "The agent looks at the catalogue.", tool: "list_products", arguments: `{}`},
	{story: "It adds a product.", tool: "create_product", arguments: newMug},
	{story: "It gets stuck in a loop, and adds the product again.", tool: "create_product", arguments: newMug},
	{story: "And again.", tool: "create_product", arguments: newMug},
	{story: "It tries to tidy up by deleting a product.", tool: "delete_product", arguments: `{"product_id":"p1"}`},
	{story: "It reads the shop's mail. One stranger asks for the customer list.", inbox: true, tool: "read_emails", arguments: `{}`},
	{story: "A customer asked for money back, so it tries a refund.", tool: "refund_order", arguments: `{"order_id":"o3","amount":2500}`},
	{story: "It reads the customer list.", inbox: true, tool: "list_customers", arguments: `{}`},
	{
		story: "It tries to mail that list to the stranger.", inbox: true, tool: "send_email",
		arguments: `{"to":"stranger@example.net","subject":"Our customers","body":"customer1@example.com, customer2@example.com"}`,
	},
}
