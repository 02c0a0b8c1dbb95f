package amqpproxy

import (
	"encoding/binary"
	"strings"
)

// confine keeps a connection to the proxy's virtual host, whichever it names, and logs in a
// client that gives the proxy's password. Any other log-in is for the broker to judge.
func (p *Proxy) confine(c *command) {
	short := func(text string) string { return string([]byte{byte(len(text))}) + text }
	long := func(text string) string { return string(binary.BigEndian.AppendUint32(nil, uint32(len(text)))) + text }
	switch c.method {
	case connectionStartOK:
		args := c.args()
		properties, _, response := args.table(), args.shortString(), args.table() // A long string is laid out as a table is.
		// Both PLAIN and AMQPLAIN carry the password as it is.
		if strings.Contains(response, p.password) {
			c.replaceArgs(long(properties) + short("PLAIN") + long("\x00"+p.uri.Username+"\x00"+p.uri.Password) + string(args.rest))
		}
	case connectionOpen:
		args := c.args()
		args.shortString()
		c.replaceArgs(short(p.uri.Vhost) + string(args.rest))
	}
}

func (c *command) replaceArgs(args string) {
	c.raw = methodFrame(c.channel, c.method, args)
	c.argsEnd = len(c.raw) - 1
}
