//! Reading the splits of a format table.

use std::sync::Arc;

use arrow_schema::SchemaRef;

use crate::error::Result;
use crate::read::Facts;
use crate::read::{PlainRead, in_order, in_parallel, to_micros};
use crate::runtime::Env;
use crate::runtime::{Metric, Scope};
use crate::scan::{ReadView, Split};
use crate::store::FileStore;
use crate::table::shape::Shape;
use crate::table::{Read, ReadSettings};
use crate::types::{Batch, BatchStream};

pub(super) const THESE_TABLES: &str = "format tables";

struct FormatRead {
    files: PlainRead,
    shape: Arc<Shape>,
}

pub(super) fn start(store: &Arc<FileStore>, settings: &ReadSettings) -> Result<Box<dyn Read>> {
    if settings.view.is_some() {
        return Err(ReadView::refusal(THESE_TABLES));
    }
    let (mut fields, options) = (store.schema().fields.clone(), &store.options().read);
    if options.timestamps_in_micros {
        fields.iter_mut().for_each(|field| to_micros(&mut field.data_type));
    }
    let shape = Shape::new(&fields, settings, options.batch_rows)?;
    // Other programs may put a new file under an old name.
    let (store, io) = (store.clone(), store.io().uncached());
    let files = PlainRead { store, io, fields: shape.inputs.clone(), filter: shape.filter.clone() };
    Ok(Box::new(FormatRead { files, shape }))
}

impl FormatRead {
    /// A stream for each file.
    fn pieces(&self, splits: &[Split]) -> Result<Vec<BatchStream>> {
        self.files.io.env().check()?;
        let mut files = Vec::new();
        for split in splits {
            let Split::Format(split) = split else { return Err(Split::of_another_table()) };
            files.extend(split.files.iter().map(|file| (&split.partition, file)));
        }
        let upcoming = files.iter().map(|(_, file)| (file.path.clone(), file.size));
        let io = self.files.io.with_upcoming(upcoming).unwrap_or_else(|| self.files.io.clone());
        let read = Arc::new(PlainRead { io, ..self.files.clone() });
        let pieces = files.into_iter().map(|(partition, file)| -> BatchStream {
            let env = read.io.env().clone();
            Box::new(self.shape.apply(read.rows(partition, file)).map(move |batch| {
                env.check()?;
                batch.inspect(|batch: &Batch| env.count(Metric::RowsRead, batch.rows as u64))
            }))
        });
        Ok(pieces.collect())
    }
}

impl Read for FormatRead {
    fn arrow_schema(&self) -> SchemaRef {
        self.shape.schema.clone()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        Ok(in_order(self.files.io.env(), self.pieces(std::slice::from_ref(split))?))
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        Ok(in_parallel(self.files.io.env(), self.pieces(&splits)?))
    }

    fn env(&self) -> &Env {
        self.files.io.env()
    }

    fn facts(&self, _: &[Split]) -> Result<Facts> {
        Ok(Facts::unknown(&self.shape.outputs))
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        let files = PlainRead { io: self.files.io.with_scope(scope), ..self.files.clone() };
        Box::new(Self { files, shape: self.shape.clone() })
    }
}
