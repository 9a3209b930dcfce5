//! What is known of the types so far.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Index, IndexMut},
};

use crate::schema::Scalar;

pub(crate) type NodeId = usize;

#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    /// The structs, tuples and enums, by the names of their visitors, of their values, and in serde.
    pub definitions: BTreeMap<[&'static str; 3], NodeId>,
    pub jobs: VecDeque<Job>,
}

/// A place for a value, such as a field, or the definition of a struct, an enum or a variant.
#[derive(Default)]
pub(crate) struct Node {
    pub kind: Option<Kind>,
    pub children: Vec<NodeId>,
    /// The type, with its path.
    pub rust_name: &'static str,
    /// Of a definition, as it is read. Of a field or a variant, as it is written.
    pub name: Option<&'static str>,
    /// Which of the probe's values this place gets.
    pub choice: usize,
    /// Of an enum: the first variant of which a sample was finished, so one that is finite.
    pub least_variant: Option<usize>,
    /// Of a record: it has been read to its end.
    pub is_complete: bool,
    /// Of a field.
    pub default: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Scalar(Scalar),
    Option,
    List,
    Array(usize),
    Map,
    /// A place for a value of that definition.
    Named(NodeId),
    /// A struct, a tuple or a variant.
    Record,
    Enum,
}

/// A sample to take.
#[derive(Default)]
pub(crate) struct Job {
    /// The index of the field, variant or item at each level. A map's key is 0, and its value 1.
    pub route: Vec<usize>,
    /// A field to leave out of the record at the route's end, to learn its `#[serde(default)]`.
    pub omitted: Option<usize>,
}

impl Job {
    /// Where the route goes on from `path`, if it leads through there.
    pub fn after(&self, path: &[usize]) -> Option<usize> {
        self.route.strip_prefix(path)?.first().copied()
    }

    pub fn omitted_at(&self, path: &[usize]) -> Option<usize> {
        self.omitted.filter(|_| self.route == path)
    }
}

impl Graph {
    pub fn add(&mut self) -> NodeId {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    pub fn child(&mut self, parent: NodeId, index: usize) -> NodeId {
        while self[parent].children.len() <= index {
            let child = self.add();
            self[parent].children.push(child);
        }
        self[parent].children[index]
    }

    /// Refuses what no single sample shows.
    pub fn check_whole(&self) -> Result<(), String> {
        for node in &self.nodes {
            let mut children = node.children.iter().copied();
            let cause = match node.kind {
                Some(Kind::List | Kind::Map) if children.clone().all(|it| self.is_void(it)) => {
                    "has items that hold nothing: use their number"
                }
                Some(Kind::Enum) if children.any(|it| self[it].name.is_none()) => UNEVEN,
                _ if children.any(|it| self[it].kind.is_none()) => UNEVEN,
                _ => continue,
            };
            return Err(format!("`{}` {cause}", node.rust_name));
        }
        Ok(())
    }

    /// Whether its values take no bytes.
    fn is_void(&self, node: NodeId) -> bool {
        match self[node].kind {
            Some(Kind::Named(definition)) => self.is_void(definition),
            Some(Kind::Record | Kind::Array(_)) => {
                self[node].children.iter().all(|child| self.is_void(*child))
            }
            _ => false,
        }
    }
}

pub(crate) const UNEVEN: &str = "is not written as it is read: remove `skip_serializing` and \
    `skip_deserializing`, and put variants with `skip` last";

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

impl IndexMut<NodeId> for Graph {
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node]
    }
}
