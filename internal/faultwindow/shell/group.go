package shell

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// A Group is the processes of a running command.
type Group struct {
	mu      sync.Mutex
	id      int             // 0 once the command has ended
	members map[string]bool // for each process id that has been looked at, whether it is one
}

// Kill sends SIGKILL to every process.
func (g *Group) Kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id != 0 {
		_ = syscall.Kill(-g.id, syscall.SIGKILL) // It fails only if all have ended.
	}
}

func (g *Group) end() {
	g.Kill()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.id = 0
}

// Runnable reports whether a thread is running, or waits for a core or the disk. It takes Linux's
// /proc to tell, and is false elsewhere.
func (g *Group) Runnable() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	members := map[string]bool{}
	defer func() { g.members = members }()
	runnable := false
	for _, pid := range names("/proc") {
		member, known := g.members[pid]
		if !known && pid[0] <= '9' {
			id, _ := strconv.Atoi(pid) // The other names begin with a letter.
			group, err := syscall.Getpgid(id)
			member = err == nil && g.id != 0 && group == g.id
		}
		members[pid] = member
		runnable = runnable || member && hasRunnableThread(pid)
	}
	return runnable
}

func hasRunnableThread(pid string) bool {
	return slices.ContainsFunc(names("/proc/"+pid+"/task"), func(thread string) bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/task/" + thread + "/stat") // It may have ended.
		state := stat[bytes.LastIndexByte(stat, ')')+1:]                     // The name before it may hold anything.
		return bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))
	})
}

// names lists a folder, or nothing if it is gone.
func names(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	all, _ := dir.Readdirnames(0) // What it could read will do.
	return all
}
