// Line icons that take their colour from the palette.
#pragma once

#include <QIcon>
#include <QPalette>

#include <string_view>

namespace mantissa::ui {

/// There must be one with that name.
QIcon line_icon(std::string_view name, QPalette::ColorRole role = QPalette::ButtonText);

}  // namespace mantissa::ui
