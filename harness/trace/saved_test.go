package trace

import "testing"

func TestNamesThatLookAlikeAreOneFunction(t *testing.T) {
	path := saveTable(t, "time,function\n0,café\n1,cafe\u0301\n2,ｃａｆé\n3,CAFÉ\u200b\n4,ca\u00adfé\n5,cafe\n")
	wantOutline(t, openPath(t, path, Selection{}), "6s | cafe 5s | café 0s 1s 2s 3s 4s")
	wantOutline(t, openPath(t, path, Selection{Functions: []string{"cafe\u0301"}}), "6s | café 0s 1s 2s 3s 4s")
}

func TestWhatASpreadsheetSpoiledIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"time;function;duration (\xb5s)\n0;f;250\n":                          `:1: the column's name "duration (\xb5s)" has a character that is not in UTF-8`,
		"time;function;duration (\ufffds)\n0;f;250\n":                        "has a character that is not in UTF-8",
		"time,function\n0,f\n1,#NAME?\n":                                     ":3: the function's name is #NAME?, a spreadsheet's error",
		"time,function\n30:00.1,f\n":                                         "has lost its date and hour",
		"\"time,function\"\n\"0,f\"\n":                                       "is all in one cell",
		"HashOwner,HashApp,HashFunction,Trigger,1\no,a,f,http,1\n,,Total,,1": `:3: "Total" looks like a row of sums`,
	} {
		wantRefusal(t, saveTable(t, text), Selection{}, want)
	}
}
