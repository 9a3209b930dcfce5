//! Checks that a sample is written as it was read, and takes names and defaults from it.

use super::{
    Sample,
    graph::{Graph, Job, Kind, NodeId, UNEVEN},
};
use crate::{encode::Token, schema::Scalar};

pub(super) fn compare(
    graph: &mut Graph,
    root: NodeId,
    job: &Job,
    sample: &Sample,
) -> Result<(), String> {
    sample.failure.clone().map_or(Ok(()), Err)?;
    let mut walk = Walk { graph, job, sample, next: 0, path: Vec::new() };
    walk.value(root).map_err(|node| format!("`{}` {UNEVEN}", graph[node].rust_name))
}

/// The struct or variant in which a write has stopped.
pub(super) fn innermost(tokens: &[(Token, usize)]) -> Option<&'static str> {
    let mut open = Vec::new();
    for (token, _) in tokens {
        match *token {
            Token::Record(name) | Token::Variant(_, name) => open.push(Some(name)),
            Token::Some | Token::List | Token::Map | Token::Scalar(Scalar::Id) => open.push(None),
            Token::End => drop(open.pop()),
            Token::Scalar(_) | Token::None | Token::Field(_) => {}
        }
    }
    open.into_iter().flatten().next_back()
}

struct Walk<'a> {
    graph: &'a mut Graph,
    job: &'a Job,
    sample: &'a Sample,
    next: usize,
    path: Vec<usize>,
}

/// The error is the node that the sample does not fit.
type Walked = Result<(), NodeId>;

impl Walk<'_> {
    fn value(&mut self, node: NodeId) -> Walked {
        let (Some(kind), Some(token)) = (self.graph[node].kind, self.peek()) else {
            return Err(node);
        };
        self.next += 1;
        match (kind, token) {
            (Kind::Scalar(Scalar::Id), Token::Scalar(Scalar::Id)) => self.end(node),
            (Kind::Scalar(read), Token::Scalar(written)) if read == written => Ok(()),
            (Kind::Option, Token::None) => Ok(()),
            (Kind::Option, Token::Some) | (Kind::List, Token::List) | (Kind::Map, Token::Map) => {
                while self.peek() != Some(Token::End) {
                    (0..=usize::from(kind == Kind::Map)).try_for_each(|it| self.child(node, it))?;
                }
                self.end(node)
            }
            (Kind::Array(length), Token::Record(_)) => {
                (0..length).try_for_each(|_| self.child(node, 0))?;
                self.end(node)
            }
            (Kind::Named(definition), _) => match (self.graph[definition].kind, token) {
                (Some(Kind::Record), Token::Record(_)) => self.fields(definition),
                (Some(Kind::Enum), Token::Variant(index, name)) => {
                    self.variant(definition, index as usize, name)
                }
                _ => Err(definition),
            },
            _ => Err(node),
        }
    }

    fn child(&mut self, parent: NodeId, step: usize) -> Walked {
        let child = self.graph[parent].children.get(step).copied();
        let child = child.filter(|_| self.peek() != Some(Token::End)).ok_or(parent)?;
        self.path.push(step);
        // A field's own type is rarely to blame.
        let blame = |node| if node == child { parent } else { node };
        self.value(child).map_err(blame)?;
        self.path.pop();
        Ok(())
    }

    fn variant(&mut self, definition: NodeId, index: usize, name: &'static str) -> Walked {
        let is_as_read = self.job.after(&self.path).is_none_or(|read| read == index);
        let record = self.graph[definition].children.get(index).copied();
        let record = record.filter(|_| is_as_read).ok_or(definition)?;
        self.graph[record].name = Some(name);
        self.path.push(index);
        self.fields(record)?;
        self.path.pop();
        Ok(())
    }

    fn fields(&mut self, record: NodeId) -> Walked {
        for (index, field) in self.graph[record].children.clone().into_iter().enumerate() {
            if let Some(Token::Field(name)) = self.peek() {
                self.graph[field].name = Some(name);
                self.next += 1;
            }
            let start = self.offset();
            self.child(record, index)?;
            // A field's first sample has its least value, unless serde's default replaces that.
            let is_first = self.job.omitted.is_none() && self.graph[field].default.is_none();
            if is_first || self.job.omitted_at(&self.path) == Some(index) {
                self.graph[field].default = Some(self.sample.bytes[start..self.offset()].to_vec());
            }
        }
        self.end(record)
    }

    fn end(&mut self, node: NodeId) -> Walked {
        self.peek().filter(|token| *token == Token::End).ok_or(node)?;
        self.next += 1;
        Ok(())
    }

    fn peek(&self) -> Option<Token> {
        self.sample.tokens.get(self.next).map(|(token, _)| *token)
    }

    fn offset(&self) -> usize {
        self.sample.tokens.get(self.next).map_or(self.sample.bytes.len(), |(_, at)| *at)
    }
}
