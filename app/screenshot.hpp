// The window with nobody at it: it trains, saves a picture of itself, and quits.
#pragma once

#include <filesystem>

#include "ui/window/main_window.hpp"

namespace mantissa {

/// Runs the event loop, and returns the exit status. What the window would have shown in a message
/// box is thrown instead.
int run_until_screenshot(ui::MainWindow& window, const std::filesystem::path& file);

}  // namespace mantissa
