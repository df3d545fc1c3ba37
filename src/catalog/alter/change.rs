//! The changes that can be made to a table. They serialize as the REST protocol wants them.

use serde::Serialize;

use crate::types::DataType;

/// `field_names` lead from a column to a nested field. `element` steps into an ARRAY, and `value`
/// into a MAP.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "action", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum SchemaChange {
    SetOption {
        key: String,
        value: String,
    },
    RemoveOption {
        key: String,
    },
    UpdateComment {
        comment: Option<String>,
    },
    AddColumn {
        field_names: Vec<String>,
        data_type: DataType,
        comment: Option<String>,
        #[serde(rename = "move")]
        position: Option<Move>,
    },
    RenameColumn {
        field_names: Vec<String>,
        new_name: String,
    },
    DropColumn {
        field_names: Vec<String>,
    },
    UpdateColumnType {
        field_names: Vec<String>,
        new_data_type: DataType,
        keep_nullability: bool,
    },
    UpdateColumnNullability {
        field_names: Vec<String>,
        new_nullability: bool,
    },
    UpdateColumnComment {
        field_names: Vec<String>,
        new_comment: Option<String>,
    },
    UpdateColumnDefaultValue {
        field_names: Vec<String>,
        new_default_value: Option<String>,
    },
    UpdateColumnPosition {
        #[serde(rename = "move")]
        position: Move,
    },
    DropPrimaryKey,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Move {
    pub(crate) field_name: String,
    #[serde(flatten)]
    pub(crate) to: Position,
}

/// Among the fields of the same table or ROW.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", content = "referenceFieldName", rename_all = "UPPERCASE")]
pub(crate) enum Position {
    First,
    Last,
    Before(String),
    After(String),
}
