// Package notify turns events into messages and sends them to channels.
//
// One Sender owns what every kind of channel shares: the timeout, the choice
// between retrying and parking, and keeping secrets out of errors. A kind only builds its request.
package notify
