package llm

// ProviderInfo is what a user must know to set up a built-in provider.
type ProviderInfo struct {
	Name, Alias      string
	Keys             []string // the variables for the key, in the order in which they are read
	KeyOptional      bool
	Address          string   // the default; empty if there is none
	Regional         bool     // the address is made from a cloud's region
	AddressVariables []string // those that replace the address
	Free             bool
}

// BuiltinProviders describes the providers that need no entry in config.yaml.
func BuiltinProviders() []ProviderInfo {
	var all []ProviderInfo
	for _, p := range builtinProviders() {
		info := ProviderInfo{Name: p.name, Alias: p.alias, Keys: p.keys, KeyOptional: p.keyless, Regional: p.cloud != nil, Free: p.local,
			AddressVariables: append([]string{variable(p.name, "BASE_URL"), variable(p.name, "API_BASE")}, p.addresses...)}
		if p.address != "" {
			info.Address = p.address + p.path
		}
		all = append(all, info)
	}
	return all
}
