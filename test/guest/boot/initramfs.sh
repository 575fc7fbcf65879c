#!/bin/sh
# Runs in the kernel's root file system as it is built. Leaves /guest/kernel and /guest/initramfs.
set -eu
version=$(ls /usr/lib/modules)
mkdir -p /guest/tree/bin /guest/tree/modules /guest/tree/dev /guest/tree/root
cp "/boot/vmlinuz-$version" /guest/kernel
cd /guest/tree
cp /usr/bin/busybox bin/

# The guest's root has no modules, so all that tests need are loaded here, in the order of their numbers.
number=100
for module in $(modprobe --set-version "$version" --show-depends --all \
  crc32c_generic virtio_pci virtio_blk virtio_scsi sd_mod nvme ext4 xts ecb dm-crypt dm-flakey | busybox awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
  number=$((number + 1))
  busybox xzcat "$module" >"modules/$number-$(basename "$module" .xz)"
done

cat >init <<'INIT'
#!/bin/busybox sh
# A module for a processor feature that is not there fails to load, and is not needed.
for module in /modules/*; do busybox insmod "$module" 2>/dev/null; done
set -e
busybox mount -t devtmpfs dev /dev
busybox mount -t ext4 /dev/vda /root
for layer in /dev/vdb /dev/vdc; do busybox tar -xf $layer -C /root; done
exec busybox switch_root /root /guest/init
INIT
chmod +x init
busybox find . | busybox cpio -o -H newc >/guest/initramfs
