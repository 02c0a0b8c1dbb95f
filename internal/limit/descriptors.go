package limit

import "syscall"

// DescriptorShare is how many descriptors one party may hold: a quarter of the process's.
func DescriptorShare() int {
	const least, most = 16, 10_000
	var open syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &open) != nil {
		return most
	}
	return int(min(max(open.Cur/4, least), most))
}
