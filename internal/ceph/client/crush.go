package client

import "context"

// CrushNode is a bucket or an OSD in `osd df tree`. Buckets have negative ids.
type CrushNode struct {
	ID       int32   `json:"id"`
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Children []int32 `json:"children"`
	Class    string  `json:"device_class"`
	Weight   float64 `json:"crush_weight"`
	// The sizes are in KiB, and zero for an OSD that is down or out.
	KB     int64 `json:"kb"`
	KBUsed int64 `json:"kb_used"`
	KBData int64 `json:"kb_used_data"`
	KBOmap int64 `json:"kb_used_omap"`
}

// CrushTree reads the hierarchy, with each OSD's usage.
func (c *Client) CrushTree(ctx context.Context) ([]CrushNode, error) {
	answer, err := query[struct {
		Nodes []CrushNode `json:"nodes"`
	}](ctx, c, "osd", "df", "tree")
	return answer.Nodes, err
}

// Rule is a CRUSH rule.
type Rule struct {
	ID    int        `json:"rule_id"`
	Name  string     `json:"rule_name"`
	Steps []RuleStep `json:"steps"`
}

// RuleStep is one step of a rule.
type RuleStep struct {
	Op string `json:"op"`
	// Item is what a take step starts from: a bucket, or bucket~class.
	Item string `json:"item_name"`
	Num  int    `json:"num"`
	Type string `json:"type"`
}

// Rules reads the CRUSH rules.
func (c *Client) Rules(ctx context.Context) ([]Rule, error) {
	return query[[]Rule](ctx, c, "osd", "crush", "rule", "dump")
}

// PoolUsage reads the raw bytes that each pool takes, copies included, by pool id.
func (c *Client) PoolUsage(ctx context.Context) (map[int64]int64, error) {
	answer, err := query[struct {
		Pools []struct {
			ID    int64 `json:"id"`
			Stats struct {
				Used int64 `json:"bytes_used"`
			} `json:"stats"`
		} `json:"pools"`
	}](ctx, c, "df")
	usage := map[int64]int64{}
	for _, pool := range answer.Pools {
		usage[pool.ID] = pool.Stats.Used
	}
	return usage, err
}
