package monitor

// findCircles numbers the services that depend on others, so that two have the same
// number exactly if each depends on the other. It is Tarjan's algorithm for
// strongly connected components.
func findCircles(services map[string]*Service) map[string]int {
	circles, reached := map[string]int{}, map[string]int{}
	var path []string
	// visit returns the earliest service on the path that name leads back to.
	var visit func(name string) int
	visit = func(name string) int {
		svc, none := services[name], len(services)+1
		if svc == nil || svc.Meta.Archived || len(svc.DependsOn) == 0 || circles[name] != 0 {
			return none
		}
		if reached[name] != 0 {
			return reached[name]
		}
		reached[name] = len(reached) + 1
		earliest, depth := reached[name], len(path)
		path = append(path, name)
		for _, parent := range svc.DependsOn {
			earliest = min(earliest, visit(parent))
		}
		if earliest == reached[name] {
			for _, member := range path[depth:] {
				circles[member] = earliest
			}
			path = path[:depth]
		}
		return earliest
	}
	for name := range services {
		visit(name)
	}
	return circles
}
