// A checksum guards each entry of an archive, and JSON's syntax guards its graph, so changed bytes
// seldom reach the importer. Here the fuzzer's bytes are a list of edits to a good archive instead.
#pragma once

#include <string_view>

#include "tests/support/zip_entries.hpp"

namespace mantissa::test {

/// The first byte chooses the archive, and each four after it replace or remove a value of its
/// JSON.
ZipEntries edited_archive(std::string_view edits);

}  // namespace mantissa::test
