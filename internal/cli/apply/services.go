package apply

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/internal/bounded"
	"github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// maxReplicas is the most that Ceph allows a pool.
const maxReplicas = 10

// verb is `apply TYPE`: a spec given by flags.
type verb struct {
	spec      spec.Service
	takesID   bool
	placement string
	options   service.Options
	run       Run
}

func serviceCommands(env *cmdenv.Env) []*cobra.Command {
	mon, _ := newVerb(env, spec.TypeMon, "", "Set the count and hosts of the monitors", `3`, `--placement "3 label:mon"`)
	mgr, _ := newVerb(env, spec.TypeMgr, "", "Set the count and hosts of the managers", `2`, `"n1 n2"`)
	mirror, _ := newVerb(env, spec.TypeRBDMirror, "", "Run RBD mirroring daemons", `2`)

	mds, v := newVerb(env, spec.TypeMDS, "FILESYSTEM", "Create or change a file system; the count is its active ranks", `home`, `home "2 label:mds" --wait`)
	addReplicas(mds.Flags(), &v.options)

	nfs, v := newVerb(env, spec.TypeNFS, "ID", "Create or change NFS servers", `share 2`)
	nfs.Flags().Int32Var(&v.spec.NFS.Port, "port", 0, "port to listen on (default 2049; another needs Rook v1.20)")

	rgw, v := newVerb(env, spec.TypeRGW, "ID", "Create or change an object store and its gateways", `s3 2 --port 8080`)
	addReplicas(rgw.Flags(), &v.options)
	addGatewayFlags(rgw.Flags(), &v.spec)

	return []*cobra.Command{mon, mgr, mds, rgw, nfs, mirror}
}

func newVerb(env *cmdenv.Env, serviceType, id, short string, examples ...string) (*cobra.Command, *verb) {
	v := &verb{spec: spec.Service{Type: serviceType}, takesID: id != ""}
	prefix := "  stowage apply " + serviceType + " "
	cmd := &cobra.Command{
		Use:     strings.TrimSpace(serviceType+" "+id) + " [PLACEMENT]",
		Short:   short,
		Long:    short + ".\n\nThe flags are the whole spec: what you leave out goes back to its default.",
		Example: prefix + strings.Join(examples, "\n"+prefix),
		RunE: func(cmd *cobra.Command, args []string) error {
			if v.takesID && len(args) == 0 {
				return cmdenv.Usagef("give the service's name: stowage apply %s %s", serviceType, id)
			}
			if err := v.parse(args); err != nil {
				return cmdenv.Usagef("%w", err)
			}
			if err := service.Check(v.spec); err != nil {
				return err
			}
			v.options.NoOverwrite = v.run.NoOverwrite
			applier, err := newApplier(cmd.Context(), env, v.options)
			if err != nil {
				return err
			}
			step, err := applier.Step(v.spec)
			if err != nil {
				return err
			}
			return v.run.Do(cmd.Context(), env, step)
		},
	}
	cmd.Flags().StringVar(&v.placement, "placement", "", `count and hosts, such as 3, "n1 n2", "2 label:mds" or "rack1-*"`)
	cmd.Flags().BoolVar(&v.spec.Unmanaged, "unmanaged", false, "have Rook ignore changes to a service that has an object of its own")
	v.run.AddFlags(cmd.Flags())
	return cmd, v
}

func (v *verb) parse(args []string) (err error) {
	if v.takesID {
		v.spec.ID, args = args[0], args[1:]
	}
	if len(args) > 0 {
		if v.placement != "" {
			return errors.New("give the placement once: as an argument, or with --placement")
		}
		v.placement = strings.Join(args, " ")
	}
	if v.spec.Placement, err = spec.ParsePlacement(v.placement); err != nil {
		return err
	}
	return v.spec.Validate()
}

func addGatewayFlags(flags *pflag.FlagSet, s *spec.Service) {
	flags.Int32Var(&s.RGW.FrontendPort, "port", 0, "port to listen on (default 80, or 443 with --ssl)")
	flags.BoolVar(&s.RGW.SSL, "ssl", false, "serve TLS")
	flags.Func("ssl-certificate", "PEM `file` with the certificate and its private key, for --ssl", func(path string) error {
		pem, err := bounded.ReadFile(path, corev1.MaxSecretSize)
		if err == nil {
			pem, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), pem)
		}
		s.RGW.Certificate.Whole = string(pem)
		return err
	})
	flags.StringVar(&s.RGW.Realm, "realm", "", "realm of the zone")
	flags.StringVar(&s.RGW.Zonegroup, "zonegroup", "", "zone group of the zone")
	flags.StringVar(&s.RGW.Zone, "zone", "", "CephObjectZone to serve, in place of pools of the store's own")
	flags.StringSliceVar(&s.Networks, "networks", nil, "refused: Rook sets the networks for the whole cluster")
}

func addReplicas(flags *pflag.FlagSet, options *service.Options) {
	flags.Func("replicas", "`number` of copies in new pools, each on its own host (default 3)", func(text string) (err error) {
		if options.Replicas, err = strconv.Atoi(text); err != nil || options.Replicas < 1 || options.Replicas > maxReplicas {
			return fmt.Errorf("use a number from 1 to %d", maxReplicas)
		}
		return nil
	})
}
