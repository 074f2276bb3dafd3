//! The memory that Linux's control groups allow this process, as in a container.

use std::fs;
use std::path::Path;

/// The lowest limit of its group and those above. In a container, the mount often starts at the group itself.
pub(crate) fn memory_limit(root: &Path) -> Option<u64> {
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max"),
            "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let texts = Path::new(group)
            .ancestors()
            .flat_map(|group| fs::read_to_string(root.join(mount).join(group).join(file)));
        texts.flat_map(|text| text.trim().parse::<u64>()).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_holds_in_either_version() {
        for (group, files, limit) in [
            (
                "0::/a/b",
                &[("a/b/memory.max", "max"), ("a/memory.max", "8"), ("c/memory.max", "1")][..],
                Some(8),
            ),
            ("0::/", &[("memory.max", "4")], Some(4)),
            ("5:cpu:/x\n4:memory:/docker/x", &[("memory/memory.limit_in_bytes", "2")], Some(2)),
            ("0::/", &[("memory.max", "max")], None),
        ] {
            let root = tempfile::tempdir().unwrap();
            let limits = files.iter().map(|(path, text)| (format!("sys/fs/cgroup/{path}"), *text));
            for (path, text) in limits.chain([("proc/self/cgroup".to_owned(), group)]) {
                fs::create_dir_all(root.path().join(&path).parent().unwrap()).unwrap();
                fs::write(root.path().join(path), format!("{text}\n")).unwrap();
            }
            assert_eq!(memory_limit(root.path()), limit, "{group}");
        }
    }
}
