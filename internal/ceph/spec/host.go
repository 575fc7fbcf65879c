package spec

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
)

// Host is what a placement needs to know of a host: an entry of `host ls`.
type Host struct {
	Hostname string   `json:"hostname"`
	Labels   []string `json:"labels"`
}

// HostPlacement is a host that a placement lists: name[:network][=daemon-name].
type HostPlacement struct {
	Hostname string `json:"hostname"`
	Network  string `json:"network"`
	Name     string `json:"name"`
}

func parseHostPlacement(text string) HostPlacement {
	address, name, _ := strings.Cut(text, "=")
	hostname, network, _ := strings.Cut(address, ":")
	return HostPlacement{Hostname: hostname, Network: network, Name: name}
}

func (h HostPlacement) String() string {
	text := h.Hostname
	if h.Network != "" {
		text += ":" + h.Network
	}
	if h.Name != "" {
		text += "=" + h.Name
	}
	return text
}

// MarshalJSON writes the text form.
func (h HostPlacement) MarshalJSON() ([]byte, error) { return json.Marshal(h.String()) }

// UnmarshalJSON reads the text form, or a mapping with all three fields.
func (h *HostPlacement) UnmarshalJSON(data []byte) error {
	if !isText(data) {
		return decodeObject(data, h, "hostname", "network", "name")
	}
	var text string
	err := json.Unmarshal(data, &text)
	*h = parseHostPlacement(text)
	return err
}

func (h HostPlacement) validate() error {
	if err := checkHostname(h.Hostname); err != nil || h.Network == "" {
		return err
	}
	for address := range strings.SplitSeq(h.Network, ",") {
		// An entry of a monitor's address vector: [v2:192.0.2.1:3300,v1:192.0.2.1:6789].
		if strings.HasPrefix(strings.TrimPrefix(address, "["), "v") {
			_, address, _ = strings.Cut(address, ":")
			if port := strings.LastIndex(address, ":"); port >= 0 {
				address = address[:port]
			}
		}
		if strings.HasPrefix(address, "[") && strings.HasSuffix(address, "]") {
			address = address[1 : len(address)-1]
		}
		if err := checkNetwork(address); err != nil {
			return fmt.Errorf("host %s: %w", h.Hostname, err)
		}
	}
	return nil
}

var validHostname = regexp.MustCompile(`^[a-zA-Z0-9-]{1,63}(\.[a-zA-Z0-9-]{1,63})*$`)

func checkHostname(name string) error {
	if len(name) > 250 || !validHostname.MatchString(name) {
		return fmt.Errorf("%.80q is not a host name: use letters, digits and '-', 1 to 63 between dots and 250 in all", name)
	}
	return nil
}

// checkNetwork accepts an address, or a network with a prefix length or an IPv4 netmask.
func checkNetwork(text string) error {
	address, mask, isNetwork := strings.Cut(text, "/")
	if _, err := netip.ParseAddr(address); err == nil && !isNetwork {
		return nil
	}
	if netmask, err := netip.ParseAddr(mask); err == nil && netmask.Is4() {
		if ones, bits := net.IPMask(netmask.AsSlice()).Size(); bits != 0 {
			mask = fmt.Sprint(ones)
		}
	}
	prefix, err := netip.ParsePrefix(address + "/" + mask)
	if err != nil {
		return fmt.Errorf("%.80q is neither an IP address nor a network such as 192.0.2.0/24", text)
	}
	if prefix != prefix.Masked() {
		return fmt.Errorf("%s has host bits set; the network is %s", text, prefix.Masked())
	}
	return nil
}
