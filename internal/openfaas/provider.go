package openfaas

// Provider is what runs a gateway's functions, as /system/info names it.
type Provider struct {
	Name          string `json:"provider"`
	Orchestration string `json:"orchestration"`
}

// Embedded reports whether it is Thaw's own platform, which reports every setting and resizes in place.
func (p Provider) Embedded() bool { return p.Name == "thaw" }
