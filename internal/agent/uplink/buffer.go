package uplink

import (
	"encoding/json"
	"sync"
)

// buffer holds encoded results up to a size, past which the oldest go.
type buffer struct {
	mu      sync.Mutex
	limit   int
	items   []json.RawMessage
	bytes   int
	dropped int
}

// add returns how many results have been dropped in all, if it dropped any.
func (b *buffer) add(item json.RawMessage) (dropped int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items, b.bytes = append(b.items, item), b.bytes+len(item)
	for b.bytes > b.limit {
		b.shift()
		b.dropped++
		dropped = b.dropped
	}
	return dropped
}

// take removes the oldest results, about so many bytes of them.
func (b *buffer) take(bytes int) (items []json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for bytes > 0 && len(b.items) > 0 {
		item := b.shift()
		items, bytes = append(items, item), bytes-len(item)
	}
	return items
}

func (b *buffer) shift() json.RawMessage {
	item := b.items[0]
	b.items[0], b.items, b.bytes = nil, b.items[1:], b.bytes-len(item)
	return item
}

// size is in bytes.
func (b *buffer) size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes
}
