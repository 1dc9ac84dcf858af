package risk

// class is a set of facts about a word other than its sense as a verb.
type class uint64

const (
	// What a verb can act on.
	payment     class = 1 << iota // an act that moves money
	asset                         // money itself, or its like
	market                        // shows that the subject is trading or billing
	paperwork                     // about a payment, but moves nothing
	job                           // something that runs
	code                          // a program or a command
	statement                     // a query
	writableSQL                   // a query language that can also write
	database
	record      // turns a verb before it into a noun: "transfer history"
	information // what a tool with no verb can be taken to return
	computed    // can be generated without keeping anything
	media
	screen     // shows that the subject is a user interface
	onScreen   // verbs that act on a user interface when there is one
	attachment // can be taken off and put back
	roster     // what something can be taken out of and put back in
	bin
	arithmetic
	secret
	privileged
	personal
	outside
	message

	// Grammar.
	determiner
	preposition
	conjunction
	negation
	subordinator // starts a clause that is not about the tool's own action
	leadIn       // may stand between the start of a sentence and its verb
	self         // names the tool itself
	section      // heads a part of a description that is not prose
)

// classes gives each class its words, in the singular.
var classes = map[class]string{
	payment: `payment payout refund withdrawal deposit trade swap purchase bet wager charge donation remittance transfer
		disbursement stake unstake buy sell topup reimbursement repayment`,
	asset: `money fund cash token coin crypto cryptocurrency eth ether btc bitcoin sol usdc usdt bnb matic xrp sat satoshi nft
		erc erc20 erc721 erc1155 spl liquidity collateral stock asset currency usd eur dollar amount balance credit reward
		stablecoin lamport hbar`,
	market: `wallet blockchain onchain chain evm solana ethereum defi dex trading trader broker brokerage market exchange futures
		margin leverage portfolio ticker bank banking payment billing price pricing checkout cart stripe paypal crypto
		bitcoin btc eth usdc usdt nft erc20 lightning slippage liquidity collateral currency money fund card merchant`,
	paperwork: `link request method quote estimate template rule webhook reminder notification receipt report term plan note
		schedule setting page form button qr alert strategy signal idea journal analysis category message profile
		url preview draft item account`,
	job: `job build run deployment execution prediction sandbox process rollout pipelinerun taskrun`,
	code: `code command cmd script shell bash powershell terminal javascript js python applescript snippet program repl cli
		subprocess executable lua apex kubectl ssh`,
	statement:   `query statement sql select`,
	writableSQL: `sql cypher aql flux graphql gql gremlin sparql cql surrealql ddl dml tsql plsql psql`,
	database: `database db sqlite postgres postgresql pg mysql mariadb mssql oracle snowflake bigquery clickhouse duckdb redshift
		neo4j trino databricks warehouse`,
	record: `history status detail info information log stats statistic quote estimate summary result count fee rate metric
		list overview book preview price volume data news`,
	information: `info information detail status history log stats statistic metric summary overview list listing report result
		data dataset documentation doc docs guide guidance help tutorial reference example price quote rate forecast weather
		news headline balance schema metadata definition description analysis analytics insight trend trending ranking
		leaderboard feed catalog catalogue directory count total usage health version time date chart graph heatmap diagram
		plot map recommendation suggestion tip advice answer fact latest recent current top available popular historical
		upcoming nearby profile specification spec index indicator score ratio holding whoami about intelligence lookup
		search article paper glossary faq calendar holiday direction route distance location comparison breakdown diff
		changelog earnings financials filing transcript knowledge research diagnostics imagery coverage capability
		healthcheck signal context inventory statistics availability timeline`,
	computed: `chart graph plot diagram mindmap visualization heatmap histogram uuid guid ulid id hash checksum random number
		password passphrase qr qrcode barcode text summary code snippet sql query regex prompt idea suggestion
		recommendation answer response completion explanation description title outline url link report insight analysis
		schema type example mock lorem embedding color palette name markdown html json css csv component ui diff
		documentation string sequence expression question table toc caption address crontab otp ascii identifier sample story
		feedback preview signature locator selector outline prediction estimate joke quote`,
	media: `image picture photo video audio speech music song voice sound animation model mesh avatar logo thumbnail icon art`,
	screen: `browser playwright puppeteer selenium selector xpath mouse keyboard screen dom webpage tab viewport gui desktop
		simulator emulator dropdown checkbox textbox iframe chrome safari firefox chromium element appium adb dialog keystroke`,
	onScreen: `open close select fill switch move resize enter input submit refresh forward upload choose handle new drop
		simulate interact paste visit accept dismiss control automate activate maximize minimize emulate blur use`,
	attachment: `label tag reaction assignee reviewer watcher follower star bookmark favorite background watermark formatting
		highlight overlay selection breakpoint approval vote like emoji whitespace noise`,
	roster: `group playlist blacklist whitelist allowlist blocklist denylist watchlist wishlist cart favorite
		cycle sprint module album category segment audience`,
	bin:        `trash recycle wastebasket recoverable restorable`,
	arithmetic: `number integer matrix vector operand fraction float`,
	secret: `password passwd passphrase secret credential apikey privatekey mnemonic cookie jwt otp totp keychain keystore
		kubeconfig bearer pat`,
	privileged: `admin administrator administrative superuser sudo permission privilege iam rbac acl firewall impersonate
		impersonation sso mfa`,
	personal: `email mail inbox mailbox gmail dm sms contact calendar customer patient employee payroll salary medical invoice
		transaction conversation message note memory clipboard private personal confidential file document drive database
		secret credential password cookie candidate lead`,
	outside: `web website webpage internet url browser scrape crawl rss news tweet reddit youtube forum email inbox mail
		message comment issue ticket review post article wikipedia online`,
	message: `email mail message sms tweet post comment notification webhook reply dm invitation toot fax`,

	determiner: `a an the this that these those all any each every one multiple several some your my its their it them
		another new existing specific specified given`,
	preposition: `to from in into on onto at for of with by via using within across about as over under between through
		against based per inside`,
	conjunction: `and or then`,
	negation: `not no never without cannot can't don't doesn't won't isn't aren't nor neither avoid prevent non
		instead rather unable`,
	subordinator: `if whether when before after until unless how what where why who that which including include such like
		eg e.g because since while once so`,
	leadIn: `this the a an it tool endpoint function method api command action operation utility helper will can may also
		allow let enable help you user agent to use used be is that which for please batch bulk force auto re then first
		just always only and or designed able should must hard mass deep quick fast smart`,
	self:    `this it tool endpoint`,
	section: `arg argument param parameter example return raise input output usage response`,
}
