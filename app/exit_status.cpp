#include "app/exit_status.hpp"

#include <cstdio>
#include <iostream>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// The end of the output is still in a buffer, and nothing checks the flush at exit.
void require_output_written() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw std::runtime_error("Cannot write the output: " + system_reason() +
                           ". Send it to a place that has room.");
}

}  // namespace

int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept {
  survive_file_size_limit();
  try {
    const int status = body();
    require_output_written();
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << program
              << ": The memory ran out. Use less data or a smaller batch, or free some.\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << program << ": " << printable(error.what()) << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace mantissa
