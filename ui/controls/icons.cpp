#include "ui/controls/icons.hpp"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QSvgRenderer>

#include <map>

namespace mantissa::ui {
namespace {

/// SVG paths, on a grid of 24.
const char* icon_path(std::string_view name) {
  static const std::map<std::string_view, const char*> paths{
      {"train", "M3 4V20H21M7 7C9 14 13 16 20 16"},
      {"diagnose", "M2 13H7L10 5L14 20L17 11L18 13H22"},
      {"search", "M4 10.5A6.5 6.5 0 1 0 17 10.5A6.5 6.5 0 1 0 4 10.5M15.5 15.5L21 21"},
      {"plan",
       "M6 6H18V18H6ZM10 10H14V14H10ZM9 3V6M15 3V6M9 18V21M15 18V21M3 9H6M3 15H6M18 9H21M18 15H21"},
      {"learn",
       "M12 7C10 5 6 4.5 3 5V18C6 17.5 10 18 12 20C14 18 18 17.5 21 18V5C18 4.5 14 5 12 7V20"},
      {"play", "M7 5V19L19 12Z"},
      {"pause", "M8 5V19M16 5V19"},
      {"step", "M6 5V19L15 12ZM19 5V19"},
      {"stop", "M6 6H18V18H6Z"},
      {"export", "M12 15V4M8 8L12 4L16 8M4 14V20H20V14"},
      {"settings", "M3 7H21M3 17H21M9 4V10M15 14V20"},
      {"pencil", "M4 20L5 15L16 4L20 8L9 19ZM14 6L18 10"},
      {"more", "M5 11.6V12.4M12 11.6V12.4M19 11.6V12.4M4.6 12H5.4M11.6 12H12.4M18.6 12H19.4"},
      {"maximise", "M14 4H20V10M20 4L14 10M10 20H4V14M4 20L10 14"},
      {"restore", "M20 10H14V4M14 10L20 4M4 14H10V20M10 14L4 20"},
      {"reset", "M5 5V10H10M5 10C8 3 19 4 19 12.5C19 20 9 22 5.5 16"},
      {"eye",
       "M2 12C7 4.5 17 4.5 22 12C17 19.5 7 19.5 2 12M9.5 12A2.5 2.5 0 1 0 14.5 12A2.5 2.5 0 1 0 "
       "9.5 12"},
      {"hidden", "M2 10C7 17 17 17 22 10M6 14L4 17M12 15.5V19M18 14L20 17"},
      {"folder", "M3 6H10L12 8.5H21V19H3Z"},
      {"warning", "M12 4L22 20H2ZM12 10V14M12 17V17.2"},
      {"check", "M6.5 12.5L10.5 16.5L17.5 8"},
      {"close", "M6 6L18 18M18 6L6 18"},
      {"up", "M6 15L12 9L18 15"},
      {"down", "M6 9L12 15L18 9"},
      {"left", "M15 5L8 12L15 19"}};
  return paths.at(name);
}

class LineIcon final : public QIconEngine {
 public:
  LineIcon(const char* path, QPalette::ColorRole role) : path_(path), role_(role) {}

  QIconEngine* clone() const override { return new LineIcon(path_, role_); }

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode,
             QIcon::State /*state*/) override {
    const QPalette palette = QApplication::palette();
    const QColor colour = mode == QIcon::Disabled
                              ? palette.color(QPalette::Disabled, QPalette::ButtonText)
                              : palette.color(QPalette::Active, role_);
    const QString svg =
        QString(R"(<svg viewBox="0 0 24 24"><path d="%1" fill="none" stroke="%2" stroke-width="2" )"
                R"(stroke-linecap="round" stroke-linejoin="round"/></svg>)")
            .arg(path_, colour.name());
    QSvgRenderer(svg.toUtf8()).render(painter, rect);
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap picture(size);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    paint(&painter, picture.rect(), mode, state);
    return picture;
  }

 private:
  const char* path_;
  QPalette::ColorRole role_;
};

}  // namespace

QIcon line_icon(std::string_view name, QPalette::ColorRole role) {
  return QIcon(new LineIcon(icon_path(name), role));
}

}  // namespace mantissa::ui
