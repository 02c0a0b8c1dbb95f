package main

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"time"
)

// distance stands between tocsin and PostgreSQL, and makes each round trip take longer.
type distance struct {
	url string
	// roundTrips counts the times that a client spoke after it had been answered.
	roundTrips atomic.Int64
}

// from runs work with a way to the database that is so far away. SQLite is where it is.
func (db *database) from(roundTrip time.Duration, work func(*database, *distance) error) error {
	d := &distance{url: db.url}
	if db.server == nil {
		return work(db, d)
	}
	target, err := url.Parse(db.url)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	go func(server string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go d.relay(client, server, roundTrip)
		}
	}(target.Host)
	far := *db
	target.Host = listener.Addr().String()
	far.url = target.String()
	return work(&far, d)
}

// relay holds back only the start of each request, so that a long one is as fast as on a real link.
func (d *distance) relay(client net.Conn, address string, roundTrip time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var answered atomic.Bool
	answered.Store(true)
	go func() {
		pass(client, server, func() { answered.Store(true) })
		_ = client.Close()
	}()
	pass(server, client, func() {
		if answered.Swap(false) {
			d.roundTrips.Add(1)
			time.Sleep(roundTrip)
		}
	})
}

// pass copies until either side ends, and calls before ahead of each write.
func pass(to io.Writer, from io.Reader, before func()) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		before()
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
