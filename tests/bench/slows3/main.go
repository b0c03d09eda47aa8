// Command slows3 is an in-memory S3 on loopback that delays each request. It prints its port,
// tells at /counts how many requests and bytes it has served, and ends when its input closes.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

var requests, bytes atomic.Int64

type counting struct{ http.ResponseWriter }

func (w counting) Write(p []byte) (int, error) {
	bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func main() {
	delay := flag.Duration("delay", 20*time.Millisecond, "added to each request")
	trace := flag.Bool("trace", false, "log each request")
	flag.Parse()
	log.SetFlags(log.Lmicroseconds)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	s3 := gofakes3.New(s3mem.New(), gofakes3.WithAutoBucket(true), gofakes3.WithIntegrityCheck(false)).Server()
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/counts" {
			fmt.Fprintln(w, requests.Load(), bytes.Load())
			return
		}
		if *trace {
			log.Println(r.Method, r.URL.Path, r.Header.Get("Range"), r.ContentLength)
		}
		requests.Add(1)
		bytes.Add(max(r.ContentLength, 0))
		time.Sleep(*delay)
		s3.ServeHTTP(counting{w}, r)
	})))
}
