package cores

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/apply"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/settings"
)

const defaultName = "default"

// clusterInitFlags are those of CMK's cluster-init that have no job here, each with the reason.
var clusterInitFlags = map[string]string{
	"cmk-cmd-list": "a layout does all of those commands' work",
	"cmk-img":      "the image is chosen by `stowage install --image`",
	"cmk-img-pol":  "the policy is chosen by `stowage install --image-pull-policy`",
	"pull-secret":  "secrets are chosen by `stowage install --image-pull-secrets`",
	"saname":       "service accounts are made by `stowage install`",
	"cafile":       "there is no webhook",
	"insecure":     "there is no webhook",
}

type initOptions struct {
	apply.Run
	poolFlags
	hosts                []string
	selector, installDir string
	allHosts, cmk        bool
}

func newInit(env *cmdenv.Env) *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init [NAME] (--host-list HOSTS | --all-hosts | --selector LABELS)",
		Short: "Make or change a CoreLayout",
		Long: `Make or change a CoreLayout, which is called "default" unless you name it.

The flags say the whole layout, so one that is left out goes back to its
default. Those of CMK's cluster-init work here too.`,
		Example: `  # See what each host would get
  stowage cores init --all-hosts --num-exclusive-cores 2 --dry-run

  # Only storage cores, spread over the NUMA nodes
  stowage cores init storage --selector role=storage --num-exclusive-cores 0 --num-shared-cores 0 --num-storage-cores 8 --wait

  # For pods that were written for CMK
  stowage cores init --host-list node1,node2 --exclusive-mode spread --cmk`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.complete(); err != nil {
				return cmdenv.Usagef("%w", err)
			}
			return o.run(cmd.Context(), env, args)
		},
	}
	flags := cmd.Flags()
	o.Change.AddFlags(flags)
	o.Format.AddFlags(flags)
	o.addFlags(flags)
	flags.StringSliceVar(&o.hosts, "host-list", nil, "the hosts to divide, with commas between them")
	flags.BoolVar(&o.allHosts, "all-hosts", false, "divide every host, also those that join later")
	flags.StringVarP(&o.selector, "selector", "l", "", "divide the hosts whose Node has these labels, as in kubectl")
	flags.BoolVar(&o.cmk, "cmk", false, "offer CMK's resource names, label and variables, and its cmk command in pods")
	flags.StringVar(&o.installDir, "install-dir", "", "`folder` in which pods find cmk; implies --cmk (default /opt/bin)")
	flags.BoolVar(&o.spec.Taint, "taint", false, "give the hosts CMK's taint, cmk=true:NoSchedule")
	flags.Bool("no-taint", false, "accepted for CMK's sake; there is no taint without --taint")
	for name, why := range clusterInitFlags {
		addIgnored(flags, env.Warnf, name, why)
	}
	cmd.MarkFlagsOneRequired("host-list", "all-hosts", "selector")
	cmd.MarkFlagsMutuallyExclusive("host-list", "all-hosts", "selector")
	cmd.MarkFlagsMutuallyExclusive("taint", "no-taint")
	return cmd
}

// complete puts the rest of the flags into the spec.
func (o *initOptions) complete() (err error) {
	if o.cmk || o.installDir != "" {
		o.spec.CMK = &v1alpha1.CMKCompatibility{InstallDir: strings.TrimSuffix(o.installDir, "/")}
	}
	for _, name := range o.hosts {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(o.spec.Nodes, name) {
			o.spec.Nodes = append(o.spec.Nodes, name)
		}
	}
	slices.Sort(o.spec.Nodes)
	switch {
	case o.allHosts:
		o.spec.NodeSelector = &metav1.LabelSelector{}
	case strings.TrimSpace(o.selector) != "":
		if o.spec.NodeSelector, err = metav1.ParseToLabelSelector(o.selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
	case len(o.spec.Nodes) == 0:
		return errors.New("no host is given; name some with --host-list, or give --all-hosts")
	}
	return errors.Join(append(o.unknownModes, o.check())...)
}

func (o *initOptions) run(ctx context.Context, env *cmdenv.Env, args []string) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	if _, err := settings.Find(ctx, c); err != nil {
		return err
	}
	live, err := readCluster(ctx, env)
	if err != nil {
		return err
	}
	for _, name := range o.spec.Nodes {
		if _, err := live.find(name); err != nil {
			return err
		}
	}
	step, err := newStep(env, append(args, defaultName)[0], func(l *v1alpha1.CoreLayout) error {
		// CMK's cluster-init for other hosts leaves the first ones alone, so that must not release them unasked.
		if len(args) == 0 && l.UID != "" && !covers(o.spec, l.Spec) {
			return fmt.Errorf("layout %s has other hosts, which might lose their pools; to add a layout give another NAME, and to change this one's hosts run `stowage cores init %[1]s ...`", l.Name)
		}
		l.Spec = *o.spec.DeepCopy()
		return nil
	})
	if err != nil {
		return err
	}
	return o.Do(ctx, env, step)
}

// covers tells whether a spec surely selects every host that another does.
func covers(spec, other v1alpha1.CoreLayoutSpec) bool {
	if spec.NodeSelector != nil || other.NodeSelector != nil {
		return equality.Semantic.DeepEqual(spec.NodeSelector, other.NodeSelector) || equality.Semantic.DeepEqual(spec.NodeSelector, &metav1.LabelSelector{})
	}
	return !slices.ContainsFunc(other.Nodes, func(name string) bool { return !slices.Contains(spec.Nodes, name) })
}
