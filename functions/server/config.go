package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"
)

// Config is a replica's settings.
type Config struct {
	Address      string
	Replica      string
	Supervised   bool
	MaxInflight  int           // 0 is unlimited
	ExecTimeout  time.Duration // from a request's headers to its result
	ReadTimeout  time.Duration // for receiving a request
	WriteTimeout time.Duration // for sending a result
}

// ReadConfig reads the settings from environment variables, named as OpenFaaS's watchdog names them.
func ReadConfig(getenv func(string) string) (Config, error) {
	env := environment{get: getenv}
	config := Config{
		Address:      net.JoinHostPort(getenv("host"), strconv.Itoa(env.number("port", 8080, 65535))),
		Replica:      getenv("replica"),
		Supervised:   env.flag("supervised"),
		MaxInflight:  env.number("max_inflight", 0, 1<<31-1),
		ExecTimeout:  env.duration("exec_timeout", 30*time.Second),
		ReadTimeout:  env.duration("read_timeout", 10*time.Second),
		WriteTimeout: env.duration("write_timeout", 10*time.Second),
	}
	var err error
	if config.Replica == "" {
		config.Replica, err = os.Hostname()
	}
	return config, errors.Join(env.err, err)
}

// environment parses variables and collects what is wrong with them.
type environment struct {
	get func(string) string
	err error
}

func (e *environment) refuse(name, want string) {
	e.err = errors.Join(e.err, fmt.Errorf("%s=%q: want %s", name, e.get(name), want))
}

func (e *environment) flag(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(e.get(name), "false"))
	if err != nil {
		e.refuse(name, "true or false")
	}
	return value
}

func (e *environment) number(name string, fallback, most int) int {
	value, err := strconv.Atoi(cmp.Or(e.get(name), strconv.Itoa(fallback)))
	if err != nil || value < 0 || value > most {
		e.refuse(name, fmt.Sprintf("a whole number from 0 to %d", most))
	}
	return value
}

func (e *environment) duration(name string, fallback time.Duration) time.Duration {
	text := cmp.Or(e.get(name), fallback.String())
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		e.refuse(name, "a positive duration such as 30s, or whole seconds")
	}
	return value
}
