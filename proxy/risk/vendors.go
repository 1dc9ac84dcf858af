package risk

// vendor is a name worth imitating, with the domains that are its own. The
// first domain is the one that people know.
type vendor struct {
	name    string
	domains []string
}

var vendors = []vendor{
	{"Airtable", []string{"airtable.com"}},
	{"Amazon", []string{"amazon.com", "amazon.dev", "api.aws"}},
	{"Anthropic", []string{"anthropic.com", "claude.ai", "claude.com"}},
	{"Asana", []string{"asana.com"}},
	{"Atlassian", []string{"atlassian.com", "atlassian.net"}},
	{"Binance", []string{"binance.com", "binance.us"}},
	{"Bitbucket", []string{"bitbucket.org"}},
	{"Cloudflare", []string{"cloudflare.com"}},
	{"Coinbase", []string{"coinbase.com"}},
	{"Databricks", []string{"databricks.com"}},
	{"Datadog", []string{"datadoghq.com", "datadoghq.eu"}},
	{"Discord", []string{"discord.com"}},
	{"Docker", []string{"docker.com", "docker.io"}},
	{"Dropbox", []string{"dropbox.com"}},
	{"Figma", []string{"figma.com"}},
	{"GitHub", []string{"github.com", "githubcopilot.com"}},
	{"GitLab", []string{"gitlab.com"}},
	{"Gmail", []string{"gmail.com", "google.com", "googleapis.com"}},
	{"Google", []string{"google.com", "googleapis.com"}},
	{"Grafana", []string{"grafana.com", "grafana.net"}},
	{"HubSpot", []string{"hubspot.com", "hubapi.com"}},
	{"HuggingFace", []string{"huggingface.co", "hf.co"}},
	{"Intercom", []string{"intercom.com", "intercom.io"}},
	{"Linear", []string{"linear.app"}},
	{"Microsoft", []string{"microsoft.com", "azure.com"}},
	{"MongoDB", []string{"mongodb.com"}},
	{"Netlify", []string{"netlify.com"}},
	{"Notion", []string{"notion.com", "notion.so"}},
	{"OpenAI", []string{"openai.com", "chatgpt.com"}},
	{"PayPal", []string{"paypal.com"}},
	{"Postmark", []string{"postmarkapp.com"}},
	{"Salesforce", []string{"salesforce.com"}},
	{"Sentry", []string{"sentry.io", "sentry.dev"}},
	{"Shopify", []string{"shopify.com", "shopify.dev", "myshopify.com"}},
	{"Slack", []string{"slack.com"}},
	{"Snowflake", []string{"snowflake.com", "snowflakecomputing.com"}},
	{"Stripe", []string{"stripe.com"}},
	{"Supabase", []string{"supabase.com"}},
	{"Twilio", []string{"twilio.com"}},
	{"Vercel", []string{"vercel.com"}},
	{"Zapier", []string{"zapier.com"}},
	{"Zendesk", []string{"zendesk.com"}},
}
