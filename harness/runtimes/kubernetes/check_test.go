package kubernetes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestATrialPassesOnceItsCommandIsMissed(t *testing.T) {
	for _, test := range []struct {
		reason, message string
		passes          bool
	}{
		{"CreateContainerError", `runc create failed: exec: "` + trialCommand + `": no such file or directory`, true},
		{"CreateContainerError", "no space left on device", false},
		{"ErrImagePull", "not found", false},
	} {
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: test.reason, Message: test.message}}
		var watched latest[pod]
		watched.set(pod{Pod: &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: containerName, State: waiting}}}}})
		if _, err := new(cluster).awaitStart(t.Context(), &watched, pod.gotImage); (err == nil) != test.passes {
			t.Errorf("%s: %s gave %v", test.reason, test.message, err)
		}
	}
}
