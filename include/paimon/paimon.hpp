// libpaimon for C++17: move-only owners of the handles in paimon.h, which documents what each
// call does. Header-only, and needs neither exceptions nor RTTI. The files in cpp/, and what is in
// paimon::detail, may change: include only this one.
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "cpp/alter.hpp"
#include "cpp/arrow.hpp"
#include "cpp/blob.hpp"
#include "cpp/branches.hpp"
#include "cpp/catalog.hpp"
#include "cpp/commit.hpp"
#include "cpp/commit_messages.hpp"
#include "cpp/compact.hpp"
#include "cpp/edit.hpp"
#include "cpp/file_system.hpp"
#include "cpp/global_index.hpp"
#include "cpp/lock.hpp"
#include "cpp/lookup.hpp"
#include "cpp/maintenance.hpp"
#include "cpp/predicate.hpp"
#include "cpp/read.hpp"
#include "cpp/realtime.hpp"
#include "cpp/result.hpp"
#include "cpp/runtime.hpp"
#include "cpp/scan.hpp"
#include "cpp/scope.hpp"
#include "cpp/table.hpp"
#include "cpp/update.hpp"
#include "cpp/write.hpp"
