#[cfg(feature = "etcd")]
mod etcd;
mod rig;
mod streams;
