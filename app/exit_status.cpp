#include "app/exit_status.hpp"

#include <iostream>

#include "core/base/error.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"

namespace mantissa {

int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept {
  survive_file_size_limit();
  try {
    return body();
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
