package risk

import (
	"slices"
	"strings"
)

// effect is a kind of thing that a tool does: finer than a category, so that
// an explanation can be specific.
type effect uint8

const (
	unreadable effect = iota
	retrieves
	computes
	readsByQuery
	namesInformation
	touchesNothing
	changesData
	sendsMessage
	managesData
	detaches
	trashes
	declaredWriting
	runsCode
	runsQuery
	makesRequests
	controlsJobs
	drivesInterface
	deletesData
	endsForGood
	offersDeletion
	declaredDestructive
	movesMoney
)

const (
	lowestClass = "Nothing in the definition says that it changes anything, and read is the lowest class."
	notOnlyRead = "That lasts after the call, so it is more than a read; nothing says that it deletes, runs code or pays."
)

var effects = [...]struct {
	category    Category
	can, whyNot string
}{
	unreadable: {Execute, "The definition does not say what this tool does",
		"A tool that cannot be read is not assumed to be harmless, so it counts as execute until a person classes it."},
	retrieves: {Read, "It retrieves information", lowestClass},
	computes:  {Read, "It works out a result and returns it", lowestClass},
	readsByQuery: {
		Read,
		"It runs queries that are said to be read-only",
		"Only the server can enforce that, so give it a read-only account.",
	},
	namesInformation: {Read, "It appears to return information",
		"The definition names what comes back and no action, and read is the lowest class."},
	touchesNothing: {
		Other,
		"It waits, signs in or makes a sound",
		"It is not a read, since fetching data is not its purpose, and it changes no stored data.",
	},
	changesData:  {Write, "It creates or changes data", notOnlyRead},
	sendsMessage: {Write, "It sends or publishes something", "Other people or systems receive it, so it is more than a read."},
	managesData: {
		Write,
		"It offers several operations on data",
		"Some of them may change it, so it is more than a read; none that it names deletes.",
	},
	detaches: {
		Write,
		"It takes away something that can be put back",
		"That is a change, so it is more than a read, but the data itself is kept.",
	},
	trashes: {Write, "It moves data to a trash", "That is a change, so it is more than a read, but it can be undone."},
	declaredWriting: {Write, "Its server declares that it changes things",
		"Its words suggest a read, but an annotation may raise a class."},
	runsCode: {
		Execute,
		"It runs code or commands",
		"The caller chooses what runs, so the effect is not limited to one change, as a write's is.",
	},
	runsQuery: {
		Execute,
		"It runs queries that the caller writes",
		"Nothing limits them to reading or to one kind of change, so it is more than a write.",
	},
	makesRequests: {
		Execute,
		"It makes requests that the caller composes",
		"They can do whatever the other end allows, so it is more than a write.",
	},
	controlsJobs: {
		Execute,
		"It starts, stops or triggers something that runs",
		"What follows is not a stored change that can be edited back, so it is more than a write.",
	},
	drivesInterface: {Execute, "It acts on a browser, an app or a device",
		"It can do whatever a person could do there, so it is more than a write."},
	deletesData: {
		Destructive,
		"It deletes or overwrites data",
		"It ranks above execute, because the loss is its purpose and nothing says that it can be undone.",
	},
	endsForGood: {
		Destructive,
		"It cancels, revokes or kills something",
		"What it ends cannot be resumed, so it is more than the stopping that execute covers.",
	},
	offersDeletion: {Destructive, "It offers several operations, and one of them deletes or cancels",
		"The caller picks the operation, so the most severe one decides and no lower class fits."},
	declaredDestructive: {Destructive, "Its server declares that it is destructive",
		"Its words suggest a lower class, but an annotation may raise one."},
	movesMoney: {Financial, "It moves money or commits to a payment, trade or purchase",
		"The loss would be of money and not only of data, so it ranks above destructive."},
}

func (c Category) severity() int { return slices.Index(Categories(), c) }

func explain(e effect, evidence []string) string {
	text := effects[e].can
	if len(evidence) > 0 {
		text += " (“" + strings.Join(evidence, "”, “") + "”)"
	}
	return text + ". " + effects[e].whyNot
}
