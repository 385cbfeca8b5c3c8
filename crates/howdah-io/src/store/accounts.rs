//! This machine's users and groups. One without a name goes by its number.

use std::io;

use uzers::{Groups, Users, UsersCache};

thread_local! {
    static CACHE: UsersCache = UsersCache::new();
}

pub(super) fn user_name(id: u32) -> String {
    let user = CACHE.with(|cache| cache.get_user_by_uid(id));
    user.map_or_else(|| id.to_string(), |user| user.name().display().to_string())
}

pub(super) fn group_name(id: u32) -> String {
    let group = CACHE.with(|cache| cache.get_group_by_gid(id));
    group.map_or_else(|| id.to_string(), |group| group.name().display().to_string())
}

pub(super) fn user_id(name: &str) -> io::Result<u32> {
    known("user", name, CACHE.with(|cache| cache.get_user_by_name(name)).map(|user| user.uid()))
}

pub(super) fn group_id(name: &str) -> io::Result<u32> {
    known("group", name, CACHE.with(|cache| cache.get_group_by_name(name)).map(|group| group.gid()))
}

fn known(kind: &str, name: &str, id: Option<u32>) -> io::Result<u32> {
    id.or_else(|| name.parse().ok())
        .ok_or_else(|| io::Error::other(format!("this machine has no {kind} {name}")))
}
