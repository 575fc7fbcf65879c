# Spinning disks hold the data, and share the host's NVMe disks for their DBs.
service_type: osd
service_id: bulk
placement:
  label: osd
spec:
  data_devices:
    rotational: 1
    size: '2T:'
  db_devices:
    model: NVMe
  block_db_size: 64G
