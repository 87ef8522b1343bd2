// Package socket connects snapguard's processes to each other. What they say is
// for each user of it to define.
package socket
