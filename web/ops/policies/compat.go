package policies

// Overtaken is the released name of [Draft.Outdated].
func (d Draft) Overtaken() bool { return d.Outdated() }
