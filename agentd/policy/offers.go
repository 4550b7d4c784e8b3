package policy

import (
	"iter"
	"strings"
)

// Offers lists, with their help, what a partly typed SPEC may become: a policy's name, and after the colon each
// key that has not been given.
func Offers(kinds []Kind) func(typed string) iter.Seq2[string, string] {
	return func(typed string) iter.Seq2[string, string] {
		name, settings, hasSettings := strings.Cut(typed, ":")
		settled := settings[:strings.LastIndex(settings, ",")+1]
		return func(offer func(text, help string) bool) {
			for _, kind := range kinds {
				if !offer(kind.Name, kind.Summary) {
					return
				}
				for _, key := range kind.Keys {
					open := hasSettings && kind.Name == name && !strings.Contains(","+settled, ","+key.Name+"=")
					if open && !offer(name+":"+settled+key.Name+"=", key.Help) {
						return
					}
				}
			}
		}
	}
}
