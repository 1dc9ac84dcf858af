package tunnel

// Switchboard is the released name of Registry.
type Switchboard = Registry
