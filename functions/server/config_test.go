package server

import (
	"os"
	"strings"
	"testing"
	"time"
)

func readConfig(env map[string]string) (Config, error) {
	return ReadConfig(func(name string) string { return env[name] })
}

func TestConfig(t *testing.T) {
	hostname, _ := os.Hostname()
	got, err := readConfig(map[string]string{"read_timeout": "5", "write_timeout": "1m"})
	want := Config{Address: ":8080", Replica: hostname, ExecTimeout: 30 * time.Second, ReadTimeout: 5 * time.Second, WriteTimeout: time.Minute}
	if err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestConfigNamesEveryBadVariable(t *testing.T) {
	env := map[string]string{"port": "65536", "max_inflight": "-1", "exec_timeout": "0", "read_timeout": "soon", "supervised": "yes"}
	_, err := readConfig(env)
	for name, value := range env {
		if err == nil || !strings.Contains(err.Error(), name+`="`+value) {
			t.Errorf("%s is not named in: %v", name, err)
		}
	}
}
