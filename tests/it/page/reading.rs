//! What the buyer's page shows, and its accessibility.

use serde_json::json;

use super::{link, open_page};
use crate::support::{
    browser::Browser,
    server::{ADMIN_KEY, Server, with},
    tokens::guarded,
};

const TAB: char = '\u{e004}';
const ENTER: char = '\u{e007}';
const DOWN: char = '\u{e015}';

#[test]
fn the_page_keeps_the_choice_and_the_outcome_in_sight_below_a_long_list() {
    let node = Server::start();
    let items: Vec<_> =
        (1..=30).map(|n| json!({"sku": n, "name": format!("Size {n}"), "stock": 9})).collect();
    let sale = node.sale(&with(guarded(0), json!({"items": items, "limit_per_buyer": 2})));
    let browser = open_page(&node);
    let in_sight = |id: &str| {
        let (top, bottom) = ("box.top >= 0", "box.bottom <= innerHeight");
        browser.eval(&format!(
            "((box) => {top} && {bottom} && {id}.innerText)({id}.getBoundingClientRect())"
        ))
    };
    browser.sees(&["Size 30"]);
    browser.eval("scrollTo(0, 9999)");
    browser.click(".item:last-child");
    browser.reload();
    browser.sees(&["Quantity"]);
    assert_eq!(in_sight("chosen"), "Size 30");
    browser.eval("scrollTo(0, 900)");
    // The pause comes between the page's last read and the click.
    let pause =
        json!({"method": "POST", "headers": {"Authorization": format!("Bearer {ADMIN_KEY}")}});
    browser.eval(&format!("fetch('v1/sales/drop/pause', {pause}).then(() => buy.click())"));
    browser.sees(&["The sale is paused"]);
    browser.screenshot("long");
    sale.post("/resume").expect(200);
    browser.sees(&["On sale now"]);
    assert!(!browser.text().contains("paused"));
    browser.click("#buy");
    browser.sees(&["Size 30 × 1"]);
    assert_eq!(in_sight("title"), "You got it!");
}

#[test]
fn the_page_shows_names_full_of_html_as_text_and_links_to_no_script() {
    const HTML: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp;\"'</bdi>";
    let node = Server::start();
    let items =
        json!([{"sku": HTML, "name": HTML.repeat(2), "stock": 5}, {"sku": "<b>", "stock": 0}]);
    node.sale(&with(guarded(0), json!({"items": items})));
    let browser = Browser::start("en");
    browser.open(&link(&node, json!({"title": HTML, "checkout": "javascript:alert(3)"})));
    browser.sees(&[&HTML.repeat(2), "<b>", "Choose an item"]);
    browser.screenshot("html");
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 390);
    browser.click(".item");
    browser.click("#buy");
    browser.sees(&[&format!("{HTML} × 1")]);
    assert_eq!(
        browser.eval("document.querySelectorAll('body img, body script, body b, a[href]').length"),
        0
    );
    assert_eq!(browser.eval("document.title"), format!("You got it! · {HTML}"));
}

#[test]
fn the_page_speaks_chinese_and_works_by_keyboard_and_screen_reader() {
    let node = Server::start();
    let sizes = [("41", 12), ("42", 30), ("43", 1), ("44", 0)];
    let items = sizes.map(
        |(size, stock)| json!({"sku": size, "name": format!("跑鞋 {size} 码"), "stock": stock}),
    );
    let sale = node.sale(&with(guarded(0), json!({"items": items, "limit_per_buyer": 3})));
    sale.order(&json!({"buyer": "rival", "items": [{"sku": "42", "quantity": 2}, {"sku": "43"}]}))
        .expect(201);
    let browser = Browser::start("zh-CN");
    browser.open(&link(&node, json!({"title": "新年限量跑鞋"})));
    browser.sees(&["新年限量跑鞋", "正在抢购", "剩余 28 件", "请选择商品"]);
    assert_eq!(browser.eval("document.documentElement.lang"), "zh-Hans");

    browser.press(&[TAB, TAB, DOWN, TAB, '2']);
    browser.sees(&["立即抢购"]);
    browser.screenshot("chinese");
    let tree = browser.devtools("Accessibility.getFullAXTree", &json!({}));
    let spoken = tree["nodes"].as_array().unwrap().iter().map(|node| {
        format!("{} {}", node["role"]["value"], node["name"]["value"]).replace('"', "")
    });
    let spoken: Vec<_> = spoken.collect();
    for part in [
        "radio 跑鞋 42 码 剩余 28 件",
        "group 每人限购 3 件",
        "combobox 数量",
        "button 立即抢购",
        "heading 正在抢购",
        "status ",
    ] {
        assert!(spoken.iter().any(|said| said.trim() == part.trim()), "no {part} in {spoken:?}");
    }

    browser.press(&[TAB, ENTER]);
    browser.sees(&["抢到了！", "跑鞋 42 码 × 2"]);
    assert_eq!(
        browser
            .eval("document.activeElement.closest('[role=status]').innerText")
            .as_str()
            .unwrap()
            .lines()
            .next(),
        Some("抢到了！")
    );
    browser.press(&[TAB]);
    assert_eq!(browser.eval("document.activeElement.innerText"), "去付款");
    browser.devtools(
        "Emulation.setEmulatedMedia",
        &json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}),
    );
    browser.screenshot("chinese-dark");
    browser.click("#language");
    browser.reload();
    browser.sees(&["You got it!"]);
}
