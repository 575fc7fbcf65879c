package rookstandin

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
)

const clientFinalizer = "cephclient.ceph.rook.io"

type clientStatus struct {
	Phase              string            `json:"phase"`
	Info               map[string]string `json:"info,omitempty"`
	ObservedGeneration int64             `json:"observedGeneration,omitempty"`
}

// serveClient keeps a CephClient's user, its caps and its Secret.
func (o *operator) serveClient(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := rook.KindClient.New(request.Namespace, request.Name)
	if err := o.Get(ctx, request.NamespacedName, object); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var fields struct {
		Spec struct {
			Name       string            `json:"name"`
			SecretName string            `json:"secretName"`
			Caps       map[string]string `json:"caps"`
		} `json:"spec"`
	}
	if err := rook.Decode(object, &fields); err != nil {
		return reconcile.Result{}, err
	}
	_, ceph, err := connect(ctx, o, request.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	user := cmp.Or(fields.Spec.Name, request.Name)
	if object.GetDeletionTimestamp() != nil {
		if _, err := ceph.Run(ctx, "auth", "del", "client."+user); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{}, o.finalize(ctx, object, controllerutil.RemoveFinalizer)
	}
	if err := o.finalize(ctx, object, controllerutil.AddFinalizer); err != nil {
		return reconcile.Result{}, err
	}
	key, err := grant(ctx, ceph, "client."+user, fields.Spec.Caps)
	if err != nil {
		return reconcile.Result{RequeueAfter: retryAfter}, patchStatus(ctx, o, object, clientStatus{Phase: "Failure"})
	}
	secret := &corev1.Secret{Type: secretType, ObjectMeta: metav1.ObjectMeta{
		Namespace: request.Namespace, Name: cmp.Or(fields.Spec.SecretName, "rook-ceph-client-"+request.Name),
	}}
	if _, err := controllerutil.CreateOrUpdate(ctx, o, secret, func() error {
		secret.Data = map[string][]byte{user: []byte(key), "userID": []byte(request.Name), "userKey": []byte(key)}
		return controllerutil.SetControllerReference(object, secret, o.Scheme())
	}); err != nil {
		return reconcile.Result{}, err
	}
	ready := clientStatus{Phase: "Ready", Info: map[string]string{"secretName": secret.Name}, ObservedGeneration: object.GetGeneration()}
	return reconcile.Result{}, patchStatus(ctx, o, object, ready)
}

func (o *operator) finalize(ctx context.Context, object *unstructured.Unstructured, change func(client.Object, string) bool) error {
	latest := object.DeepCopy()
	_, err := kube.Update(ctx, o, latest, func() error {
		change(latest, clientFinalizer)
		return nil
	})
	return client.IgnoreNotFound(err)
}

// grant gives a user exactly these caps, making the user if need be, and returns the key.
func grant(ctx context.Context, ceph cephcli.Admin, entity string, caps map[string]string) (string, error) {
	args := []string{entity}
	for service, allowed := range caps {
		args = append(args, service, allowed)
	}
	getOrCreate := append([]string{"auth", "get-or-create-key"}, args...)
	key, err := ceph.Run(ctx, getOrCreate...)
	if err != nil {
		slog.InfoContext(ctx, "the user may have other caps", "error", err)
		if _, err = ceph.Run(ctx, append([]string{"auth", "caps"}, args...)...); err == nil {
			key, err = ceph.Run(ctx, getOrCreate...)
		}
	}
	return strings.TrimSpace(key), err
}
