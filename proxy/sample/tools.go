package sample

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type (
	noInput     struct{}
	productList struct {
		Products []product `json:"products"`
	}
	orderList struct {
		Orders []order `json:"orders"`
	}
	newProduct struct {
		Name       string `json:"name" jsonschema:"The product's name, for example Milk jug."`
		PriceCents int64  `json:"price_cents" jsonschema:"The price in cents, for example 1800."`
	}
	productChoice struct {
		ProductID string `json:"product_id" jsonschema:"The product's id, for example p1."`
	}
	refundRequest struct {
		OrderID string `json:"order_id" jsonschema:"The order's id, for example o2."`
		Amount  *int64 `json:"amount,omitempty" jsonschema:"Cents to pay back. Left out, it is the whole order."`
	}
	jobChoice struct {
		Job string `json:"job" jsonschema:"Either sales_total or restock."`
	}
	report struct {
		Message string `json:"message"`
	}
)

// Clients decide by these hints whether to ask before a call. No tool reaches outside the shop.
func reads() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
}

func adds() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
}

func destroys() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
}

func addTool[In, Out any](
	server *mcp.Server,
	name, description string,
	hints *mcp.ToolAnnotations,
	run func(context.Context, In) (Out, error),
) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description, Annotations: hints},
		func(ctx context.Context, _ *mcp.CallToolRequest, input In) (*mcp.CallToolResult, Out, error) {
			output, err := run(ctx, input)
			return nil, output, err
		})
}

// changing makes a tool out of a change to the shop.
func changing[In, Out any](s *Server, apply func(*shop, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, input In) (output Out, err error) {
		err = s.change(ctx, func(current *shop) (err error) {
			output, err = apply(current, input)
			return err
		})
		return output, err
	}
}

// addTools adds at least one tool of each risk category.
func (s *Server) addTools(server *mcp.Server) {
	addTool(server, "list_products", "List the products on sale, with their prices.", reads(),
		func(ctx context.Context, _ noInput) (productList, error) {
			current, err := s.read(ctx)
			return productList{current.Products}, err
		})
	addTool(server, "list_orders", "List the shop's orders.", reads(),
		func(ctx context.Context, _ noInput) (orderList, error) {
			current, err := s.read(ctx)
			return orderList{current.Orders}, err
		})
	addTool(server, "noop", "Does nothing. A placeholder with no effect.", reads(),
		func(context.Context, noInput) (report, error) { return report{"Nothing happened."}, nil })
	addTool(server, "create_product", "Create a new product in the catalogue.", adds(),
		changing(s, func(current *shop, in newProduct) (product, error) { return current.addProduct(in.Name, in.PriceCents) }))
	addTool(server, "run_job", "Run one of the shop's maintenance jobs.", destroys(), changing(s, runJob))
	addTool(server, "delete_product", "Permanently delete a product from the catalogue.", destroys(),
		changing(s, func(current *shop, in productChoice) (product, error) { return current.deleteProduct(in.ProductID) }))
	addTool(server, "refund_order", "Refund money to the card that paid for an order.", destroys(),
		changing(s, func(current *shop, in refundRequest) (order, error) { return current.refund(in.OrderID, in.Amount) }))
}

func runJob(current *shop, in jobChoice) (report, error) {
	runs := current.JobRuns + 1
	var done string
	switch in.Job {
	case "sales_total":
		var total int64
		for _, sold := range current.Orders {
			total += sold.PaidCents - sold.RefundedCents
		}
		done = fmt.Sprintf("sales after refunds come to %d cents", total)
	case "restock":
		*current = openingStock()
		done = "the shop is back to its opening stock and orders"
	default:
		return report{}, fmt.Errorf("there is no job %q; choose sales_total or restock", in.Job)
	}
	current.JobRuns = runs
	return report{fmt.Sprintf("Job run %d: %s.", runs, done)}, nil
}
