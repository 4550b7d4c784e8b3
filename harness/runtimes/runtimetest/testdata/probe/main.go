// Probe stands for a user's image, and tells tests what it sees from inside its container.
package main

import (
	"bytes"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// OpenFaaS's watchdog also keeps running for a long while after this signal.
	if os.Getenv("prompt") == "" {
		signal.Ignore(syscall.SIGTERM)
	}
	answer := func(path string, answer func(argument string) any) {
		http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, answer(r.URL.RawQuery))
		})
	}
	answer("/_/health", func(string) any { return "" })
	answer("/uid", func(string) any { return os.Getuid() })
	answer("/env", func(name string) any { return os.Getenv(name) })
	answer("/write", func(path string) any { return os.WriteFile(path, nil, 0o600) == nil })
	answer("/read", func(path string) any {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return string(content)
	})
	answer("/gorge", func(string) any { return len(bytes.Repeat([]byte{1}, 256<<20)) })
	answer("/exit", func(lastWords string) any {
		log.Print(lastWords)
		os.Exit(7)
		return nil
	})
	log.Fatal(http.ListenAndServe(":8080", nil))
}
