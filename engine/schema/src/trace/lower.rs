//! Turns the traced graph into a schema that every language can hold.
//!
//! Two shapes are replaced by others with the same bytes. An option in an option is wrapped in a
//! struct, and a map whose keys some language compares by identity becomes a list of entries.

use std::collections::BTreeMap;

use super::graph::{Graph, Kind, NodeId};
use crate::{
    Channel, Schema,
    declare::Declared,
    generate::names::pascal,
    schema::{Body, Definition, Entry, Field, Scalar, Shape, Variant},
};

pub(super) fn lower(
    graph: &Graph,
    roots: &[(&Declared, NodeId)],
    takes_raw_inputs: bool,
) -> Schema {
    let mut lowering =
        Lowering { graph, definitions: Vec::new(), indexes: BTreeMap::new(), in_input: true };
    // Inputs go first, so that a type that is in one keeps its defaults.
    for (_, root) in roots.iter().filter(|(declared, _)| declared.channel == Channel::Input) {
        lowering.shape(*root);
    }
    lowering.in_input = false;
    let entry = |&(&Declared { channel, number, name, .. }, root): &(&Declared, NodeId)| Entry {
        channel,
        number,
        name: name.into(),
        shape: lowering.shape(root),
    };
    let entries = roots.iter().map(entry).collect();
    Schema { entries, definitions: lowering.definitions, takes_raw_inputs }
}

struct Lowering<'a> {
    graph: &'a Graph,
    definitions: Vec<Definition>,
    indexes: BTreeMap<NodeId, u32>,
    in_input: bool,
}

impl Lowering<'_> {
    fn shape(&mut self, node: NodeId) -> Shape {
        let node = &self.graph[node];
        let mut child = |index: usize| Box::new(self.shape(node.children[index]));
        match node.kind.expect("the trace has reached every place") {
            Kind::Scalar(scalar) => Shape::Scalar(scalar),
            Kind::List => Shape::List(child(0)),
            Kind::Array(length) => Shape::Array(child(0), length as u32),
            Kind::Option => Shape::Option(Box::new(match *child(0) {
                inner @ Shape::Option(_) => self.made_up("Some", [("value", inner)]),
                inner => inner,
            })),
            Kind::Map => match (child(0), child(1)) {
                (key, value) if self.is_plain(node.children[0]) => Shape::Map(key, value),
                (key, value) => {
                    Shape::List(Box::new(self.made_up("Entry", [("key", *key), ("value", *value)])))
                }
            },
            Kind::Named(definition) => Shape::Named(self.definition(definition)),
            Kind::Record | Kind::Enum => unreachable!("only a named place leads to a definition"),
        }
    }

    fn is_plain(&self, key: NodeId) -> bool {
        let graph = self.graph;
        match graph[key].kind {
            Some(Kind::Scalar(scalar)) => {
                !matches!(scalar, Scalar::Bytes | Scalar::F32 | Scalar::F64)
            }
            Some(Kind::Named(definition)) => {
                graph[definition].kind == Some(Kind::Enum)
                    && graph[definition].children.iter().all(|it| graph[*it].children.is_empty())
            }
            _ => false,
        }
    }

    fn definition(&mut self, id: NodeId) -> u32 {
        if let Some(index) = self.indexes.get(&id) {
            return *index;
        }
        let (graph, index) = (self.graph, self.definitions.len());
        self.indexes.insert(id, index as u32);
        self.definitions.push(Definition { name: self.name(id), body: Body::Struct(Vec::new()) });
        self.definitions[index].body = if graph[id].kind == Some(Kind::Enum) {
            let variant = |&record: &NodeId| Variant {
                name: graph[record].name.unwrap_or_default().into(),
                fields: self.fields(record),
            };
            Body::Enum(graph[id].children.iter().map(variant).collect())
        } else {
            Body::Struct(self.fields(id))
        };
        index as u32
    }

    fn fields(&mut self, record: NodeId) -> Vec<Field> {
        let graph = self.graph;
        let field = |(index, &node): (usize, &NodeId)| Field {
            name: graph[node].name.map_or_else(|| index.to_string(), Into::into),
            shape: self.shape(node),
            default: graph[node].default.clone().filter(|_| self.in_input).unwrap_or_default(),
        };
        graph[record].children.iter().enumerate().map(field).collect()
    }

    fn made_up<const N: usize>(&mut self, suffix: &str, fields: [(&str, Shape); N]) -> Shape {
        let name = fields.iter().map(|(_, shape)| self.title(shape)).collect::<String>() + suffix;
        let field = |(name, shape): (&str, _)| Field { name: name.into(), shape, default: vec![] };
        let definition = Definition { name, body: Body::Struct(fields.map(field).into()) };
        let index = self.definitions.iter().position(|it| *it == definition).unwrap_or_else(|| {
            self.definitions.push(definition);
            self.definitions.len() - 1
        });
        Shape::Named(index as u32)
    }

    fn title(&self, shape: &Shape) -> String {
        shape.title(&|index| self.definitions[index as usize].name.clone())
    }

    /// Types of one name from several modules get their module's name in front.
    fn name(&self, id: NodeId) -> String {
        let own = self.own_name(id);
        let is_shared = |other: &NodeId| {
            self.graph[*other].rust_name != self.graph[id].rust_name
                && self.graph[*other].name == self.graph[id].name
                && self.own_name(*other) == own
        };
        let path = self.graph[id].rust_name.split('<').next().unwrap_or_default();
        match path.rsplit("::").nth(1) {
            Some(module) if self.graph.definitions.values().any(is_shared) => pascal(module) + &own,
            _ => own,
        }
    }

    /// `Slot<u8>` is `SlotU8`, and `(u8, String)` is `TupleU8String`.
    fn own_name(&self, id: NodeId) -> String {
        let (name, rust_name) = (self.graph[id].name, self.graph[id].rust_name);
        let arguments = match name {
            Some(_) => rust_name.split_once('<').map_or("", |(_, arguments)| arguments),
            None => rust_name,
        };
        let paths = arguments.split(|it: char| !(it.is_alphanumeric() || "_:".contains(it)));
        let words = paths.filter_map(|path| path.rsplit(':').next()).filter(|it| !it.is_empty());
        words.fold(name.unwrap_or("Tuple").into(), |name, word| name + &pascal(word))
    }
}
