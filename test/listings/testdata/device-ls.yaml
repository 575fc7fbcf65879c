- addr: 192.0.2.10
  devices: []
  labels: []
  name: edge
- addr: 192.0.2.10
  devices:
  - available: false
    being_replaced: false
    ceph_device_lvm: true
    claim:
      kind: DriveGroup
      name: bulk
    created: "2001-09-09T01:46:40.000000Z"
    crush_device_class: null
    device_id: ACME_SPIN4000_stor-a-a
    human_readable_type: hdd
    links:
    - /dev/disk/by-id/scsi-stor-a-a
    - /dev/disk/by-path/pci-0000:3b:00.0-sas-phy0-lun-0
    lsm_data:
      serialNum: stor-a-a
      transport: sas
    lvs:
    - osd_fsid: 00000000-0000-4000-8000-000000000002
      osd_id: "2"
      osdspec_affinity: bulk
      type: block
    numa_node: 1
    osd_ids:
    - 2
    path: /dev/sda
    rejected_reasons:
    - in use by osd.2
    - claimed by DriveGroup bulk
    stable_path: /dev/disk/by-id/scsi-stor-a-a
    sys_api:
      actuators: null
      human_readable_size: 3.64 TB
      model: SPIN4000
      rotational: "1"
      size: 4000787030016
      vendor: ACME
  - available: true
    being_replaced: false
    ceph_device_lvm: false
    created: "2001-09-09T01:46:40.000000Z"
    crush_device_class: null
    device_id: ACME_SPIN4000_stor-a-b
    human_readable_type: hdd
    links:
    - /dev/disk/by-id/scsi-stor-a-b
    - /dev/disk/by-path/pci-0000:3b:00.0-sas-phy1-lun-0
    lsm_data:
      serialNum: stor-a-b
      transport: sas
    lvs: []
    numa_node: 1
    path: /dev/sdb
    rejected_reasons: []
    stable_path: /dev/disk/by-id/scsi-stor-a-b
    sys_api:
      actuators: null
      human_readable_size: 3.64 TB
      model: "EVIL\e[2J"
      rotational: "1"
      size: 4000787030016
      vendor: ACME
  - available: false
    being_replaced: false
    ceph_device_lvm: false
    claim:
      kind: Held
      name: the removal of osd.5
    created: "2001-09-09T01:46:40.000000Z"
    crush_device_class: null
    device_id: ACME_SPIN4000_stor-a-c
    human_readable_type: hdd
    links:
    - /dev/disk/by-id/scsi-stor-a-c
    - /dev/disk/by-path/pci-0000:3b:00.0-sas-phy2-lun-0
    lsm_data:
      serialNum: stor-a-c
      transport: sas
    lvs: []
    numa_node: 1
    path: /dev/sdc
    rejected_reasons:
    - held after the removal of osd.5, until `stowage device release` frees it
    stable_path: /dev/disk/by-id/scsi-stor-a-c
    sys_api:
      actuators: null
      human_readable_size: 3.64 TB
      model: SPIN4000
      rotational: "1"
      size: 4000787030016
      vendor: ACME
  labels:
  - mon
  - osd
  name: stor-a
  source: agent
- addr: 192.0.2.10
  devices:
  - available: true
    being_replaced: false
    ceph_device_lvm: false
    crush_device_class: null
    device_id: "N"
    human_readable_type: ssd
    links:
    - /dev/disk/by-id/nvme-N
    - /dev/disk/by-path/p
    lsm_data:
      serialNum: "N"
    lvs: []
    path: /dev/nvme0n1
    rejected_reasons: []
    sys_api:
      actuators: null
      human_readable_size: 1.00 TB
      model: FAST 1
      rotational: "0"
      size: 1099511627776
      vendor: ""
  - available: false
    being_replaced: false
    ceph_device_lvm: false
    crush_device_class: null
    device_id: B
    human_readable_type: hdd
    lsm_data:
      serialNum: B
    lvs: []
    path: /dev/sdb
    rejected_reasons:
    - holds xfs
    - mounted at /srv
    sys_api:
      actuators: null
      human_readable_size: 1.00 TB
      model: ""
      rotational: "1"
      size: 1099511627776
      vendor: ""
  - available: false
    being_replaced: false
    ceph_device_lvm: false
    crush_device_class: null
    device_id: ""
    human_readable_type: ssd
    lsm_data: {}
    lvs: []
    path: /dev/sdc
    rejected_reasons:
    - Insufficient space (<5GB)
    sys_api:
      actuators: null
      human_readable_size: 1.00 KB
      model: ""
      rotational: "0"
      size: 1024
      vendor: ""
  labels:
  - osd
  name: stor-b.example.test
  source: rook-discovery
